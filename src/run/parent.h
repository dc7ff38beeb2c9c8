/* Runs a command as a child and passes signals on to it. --confine and --seccomp need this, since
 * they have work to do after the command has ended. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct parent {
    int signal_fd; /* readable when parent_poll has something to do */
    pid_t command; /* 0 before it starts and after it has ended */
    int wait_status;
    sigset_t callers_mask;
    struct sigaction callers_child_action;
};

/* From here on, signals that would end this process wait to be passed to the command. */
bool parent_begin(struct parent *parent);

/* Gives this process its caller's signal state back. */
void parent_end(const struct parent *parent);

/* As fork. The child has the caller's signal state, and is killed if the parent is. */
pid_t parent_fork(struct parent *parent);

/* Passes pending signals on, and reaps one child: the command or any other. Returns it, or 0. */
pid_t parent_poll(struct parent *parent);

/* Returns when the command has ended. */
void parent_wait(struct parent *parent);
