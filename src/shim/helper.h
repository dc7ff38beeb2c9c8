/* How the shim finds the wrapper, and has it do what is too much for a guest. */
#pragma once

#include "shim/guard.h"

/* The wrapper that is installed with the shim, or NULL. buffer has PATH_MAX bytes. */
const char *helper_find_wrapper(const struct guard *guard, char *buffer);

struct helper_call {
    const char *option;
    const char *argument; /* may be NULL */
    char *const *environment;
    int stdout_fd; /* with stderr_fd, -1 for /dev/null */
    int stderr_fd;
};

/* Runs the wrapper to its end, out of sight of the host's wait() and signal handlers. Returns its
 * exit status, which is HELPER_FAILED or more if it could not run. */
int helper_run(const struct guard *guard, const struct helper_call *call);

#define HELPER_FAILED 125

/* Whether the wrapper's loader and libraries are here. A container or a chroot may hold our files
 * on top of another C library, which the shim can use but a dynamic wrapper cannot. */
bool helper_can_run(const struct guard *guard, const char *wrapper);
