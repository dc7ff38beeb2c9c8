/* Runs a command as a child and passes signals on to it. --confine, --seccomp and --report need
 * this, since they have work to do after the command has ended. */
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

/* A process that takes over when the command's parent is done, or has been killed. It has a session
 * of its own and none of the caller's descriptors, so nobody waits for it. */
struct background {
    pid_t pid;
    int fd; /* each side reads end-of-file here once the other has closed its end */
};

/* As fork, but the child returns only once background_hand_over is called or the parent has died.
 * kept_fd stays open in the child, unless it is -1. */
pid_t background_fork(struct background *background, int kept_fd);

/* Lets the background process run, and waits until it exits or closes its fd. */
void background_hand_over(const struct background *background);
