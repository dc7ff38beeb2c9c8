/* What lets each attempt of a restartable job read the same stdin.
 *
 * A file is opened anew, so that the job has an offset of its own, which no other reader moves. A
 * source that comes through a pipe or a socket is saved as it arrives, up to a limit. */
#pragma once

#include "base/size.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A job that reads more cannot be restarted. Untouched pages cost nothing. */
#define SAVED_INPUT_MAX_BYTES (8 * MIB)

/* Shared with the keepers. */
struct saved_input {
    _Atomic size_t length;
    char bytes[SAVED_INPUT_MAX_BYTES];
};

struct input_copy {
    struct saved_input *saved; /* or NULL */
    int real_fd;               /* the caller's stdin, while ours is that file opened anew; or -1 */
    int64_t position;          /* at the start of the attempt */
};

/* With has_source, it first saves what keeps arriving, so that the writer, which may be a job too,
 * need not wait for this job's turn. */
void input_copy_open(struct input_copy *copy, bool is_restartable, bool has_source);

/* Call it before each attempt. */
void input_copy_rewind(struct input_copy *copy);

/* Whether the attempt has read from a terminal, or from a file that could not be opened anew. */
bool input_copy_is_used_up(const struct input_copy *copy);

/* Moves the caller's offset by what the last attempt has read. If the job has not run, it leaves a
 * stdin that an exec can read from its start. */
void input_copy_close(struct input_copy *copy, bool has_run);

/* One read of stdin into saved, which must have room. False at the end of the data. */
bool input_copy_save_more(struct saved_input *saved);
