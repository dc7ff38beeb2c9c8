/* A bare `make -j` starts every job at once, and even those that only wait at the gate take memory.
 * So make is kept waiting, in the call that starts a job, while it has too many children. That
 * changes no word and makes no jobserver, and it is safe because any makefile may be run with -j1.
 */
#pragma once

#include "shim/guard.h"

#include <sys/types.h>

/* For the constructor, in a process that is make. Elsewhere the other functions do nothing. */
void make_queue_begin(void);

/* Returns when make may start a child with this environment. An older make calls it after vfork. */
void make_queue_await_room(const struct guard *guard, char *const *environment);

void make_queue_add(pid_t child);
