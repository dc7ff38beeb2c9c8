/* A restartable job's stdin. No command line shows that a source includes /dev/stdin, so a job that
 * reads it must be noticed before its data is lost to a second run.
 *
 * Where stdin is a pipe or a socket, the keeper offers the job a copy of what is waiting there, and
 * takes the original only once the job has read the copy. A source that was saved
 * comes first. */
#pragma once

#include "supervise/input_copy.h"
#include "supervise/shared.h"

#include <poll.h>

struct input {
    int read_fd; /* the pipe that the job has for its stdin, or -1 if it has the real one */
    int write_fd;
    bool is_socket;
    size_t offered_bytes;
    struct shared_attempt *shared;
    struct saved_input *saved; /* or NULL */
    size_t sent_bytes;         /* of that */
    bool is_sending;           /* the pipe may still hold some of it */
};

/* Returns 0 or a negative errno. Without is_relayed, the job gets the real stdin. */
int input_open(struct input *input, struct shared_attempt *shared, bool is_relayed,
               struct saved_input *saved);

/* Makes the pipe the calling process's stdin. Safe between vfork and exec. */
void input_redirect(const struct input *input);

struct pollfd input_prepare_poll(const struct input *input);

/* Call it when that poll has an event. */
void input_relay(struct input *input);

/* Takes from the real stdin what the job has read of the last offer. */
void input_finish(struct input *input);
