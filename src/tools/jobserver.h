/* The jobserver through which make and cargo share out tokens, each good for one more worker. */
#pragma once

#include <stdbool.h>

struct jobserver {
    int read_fd; /* with write_fd, the inherited ends of its pipe; -1 if it is a FIFO */
    int write_fd;
    char *fifo; /* its path, or NULL */
};

/* Whether MAKEFLAGS mentions one. */
bool jobserver_is_offered(char *const *environment);

/* Whether there is one that this process can use, and that is sure to be one. The caller frees the
 * path. */
bool jobserver_find(char *const *environment, struct jobserver *jobserver);

/* Whether an assignment is to one of the variables that may name a jobserver. */
bool jobserver_may_be_named_by(const char *assignment);
