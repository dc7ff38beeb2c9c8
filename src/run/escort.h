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

/* A process that takes over when the escort is done, or has been killed. It has a session of its
 * own and none of the caller's descriptors, so nobody waits for it. */
struct heir {
    pid_t pid;
    int fd; /* each side reads end-of-file here once the other has let go */
};

/* As fork, but in the heir it returns only when its time has come. kept_fd, if not -1, stays open.
 */
pid_t heir_fork(struct heir *heir, int kept_fd);

/* Starts the heir, and waits until it exits or closes its fd. */
void heir_hand_over(const struct heir *heir);

/* Points stdio at /dev/null, and closes all else but these two, which may be -1. */
void escort_drop_descriptors(int kept_fd, int other_kept_fd);
