/* A process that takes over when an escort is done, or has been killed. It has a session of its
 * own and none of the caller's descriptors, so nobody waits for it. */
#pragma once

#include <sys/types.h>

struct heir {
    pid_t pid;
    int fd; /* each side reads end-of-file here once the other has let go */
};

/* As fork, but in the heir it returns only when its time has come. kept_fd, if not -1, stays open.
 */
pid_t heir_fork(struct heir *heir, int kept_fd);

/* Starts the heir, and waits until it exits or closes its fd. */
void heir_hand_over(const struct heir *heir);
