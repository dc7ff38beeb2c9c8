/* A process that takes over when the command's parent is done, or has been killed. It has a session
 * of its own and none of the caller's descriptors, so nobody waits for it. */
#pragma once

#include <sys/types.h>

struct background {
    pid_t pid;
    int fd; /* each side reads end-of-file here once the other has let go */
};

/* As fork, but in the child it returns only when its time has come. kept_fd, if not -1, stays open.
 */
pid_t background_fork(struct background *background, int kept_fd);

/* Starts the background process, and waits until it exits or closes its fd. */
void background_hand_over(const struct background *background);
