/* A process that takes over when the command's parent is done, or has been killed. It has a session
 * of its own and none of the caller's descriptors, so nobody waits for it. */
#pragma once

#include <sys/types.h>

struct background {
    pid_t pid;
    int fd; /* each side reads end-of-file here once the other has closed its end */
};

/* As fork, but the child returns only once background_hand_over is called or the parent has died.
 * kept_fd stays open in the child, unless it is -1. */
pid_t background_fork(struct background *background, int kept_fd);

/* Lets the background process run, and waits until it exits or closes its fd. */
void background_hand_over(const struct background *background);
