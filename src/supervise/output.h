/* A restartable job's stdout and stderr, which pass through its keeper.
 *
 * stderr is held back, so that the build tool sees each message once and none about an eviction.
 * stdout is data and is passed on at once, after which the job cannot be restarted. Where both go
 * to one place they are all messages, and share one channel that keeps their order. */
#pragma once

#include "supervise/shared.h"

#include <poll.h>

#define OUTPUT_POLL_COUNT 4

/* Descriptors are -1 where the job writes to the real stream itself. */
struct output_channel {
    int real_fd;
    int read_fd;
    int write_fd; /* a pipe, or a terminal where the real stream is one, so that colours survive */
};

struct output {
    struct output_channel data;
    struct output_channel messages;
    bool is_merged;
    bool holds_data; /* stdout is held back too, for a job that was declared idempotent */
    struct shared_attempt *shared;

    /* If set, it is called before each write to a real stream, and returns false to give up. */
    bool (*await_room)(void *context, int fd);
    void *context;
};

/* Why a write to this process's stdout or stderr is likely to fail, or NULL. Only a job that writes
 * there itself would react to that as it does unguarded. */
const char *output_find_obstacle(void);

/* Returns 0 or a negative errno. Without is_relayed, the job gets the real streams. */
int output_open(struct output *output, struct shared_attempt *shared, bool is_relayed);

/* Makes the channels the calling process's stdout and stderr. Safe between vfork and exec. */
void output_redirect(const struct output *output);

/* For the keeper, once the job has its ends. */
void output_close_write_ends(struct output *output);

void output_prepare_poll(const struct output *output, struct pollfd *events);

/* Holds or passes on what has arrived, after a poll. Returns whether there was anything. */
bool output_relay(struct output *output, const struct pollfd *events);

/* Passes on what is held, if the attempt has been committed. */
void output_flush(struct output *output);

/* Takes in what the job has left in the channels. Returns whether anyone can still write to them.
 */
bool output_drain(struct output *output);

/* For the supervisor, after the last attempt: passes on what is still held. */
void output_replay(struct shared_attempt *shared);
