/* Standing by a command as its parent, for the modes that have work left when it ends. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct escort {
    int signal_fd; /* readable when escort_attend has something to do */
    pid_t command; /* 0 before it starts and after it has ended */
    int wait_status;
    sigset_t callers_mask;
    struct sigaction callers_child_action;
};

/* From here on, signals that would end this process wait to be passed to the command. */
bool escort_begin(struct escort *escort);

/* Gives this process its caller's signal state back. */
void escort_end(const struct escort *escort);

/* As fork. The child has the caller's signal state, and is killed if the escort is. */
pid_t escort_fork(struct escort *escort);

/* Passes pending signals on, and reaps one child: the command or any other. Returns it, or 0. */
pid_t escort_attend(struct escort *escort);

/* Returns when the command has ended. */
void escort_wait(struct escort *escort);
