/* What the shim does as the build's own process ends. In any other process these do nothing. They
 * take no lock and allocate nothing, since _exit may be called in a signal handler. */
#pragma once

#include "shim/guard.h"

#define ENDING_NO_STATUS (-1)

/* Whether this process has the id of the build's own. It is quick, and seldom wrongly true. */
bool ending_may_be_ours(const struct guard *guard);

/* Records the end. If there is anything to say, it has the wrapper say it on stderr_fd, after a
 * call of flush, which may be NULL. */
void ending_finish(const struct guard *guard, int status, int stderr_fd, void (*flush)(void));

/* Records that the process is about to become a program whose exit no shim will see, so that a
 * report does not take the build for killed. */
void ending_lose_sight(const struct guard *guard);
