/* Decides what becomes of a program that a guarded process starts: a compiler goes to the wrapper,
 * and any other program gets the guard if it can take it. It is safe between vfork and exec, and
 * the wrapper uses it for its own exec too. */
#pragma once

#include "shim/rewrite.h"

/* Starts the program in one of those ways, or as it was asked for. Returns what start does. */
int route_call(const struct guard *guard, const struct exec_call *call);

/* Whether a file of this name is Go's driver, whose command line the wrapper has to adjust. */
bool route_is_go(const char *path);

/* A quick test, which spares most programs the cost of program_identify. names is --compiler's. */
bool route_may_concern(const char *path, const char *names);

/* Whether a program that is started from this process, or has just become it, is a task of --each.
 */
bool route_is_task(const struct guard *guard, bool is_spawn);

/* For a program that has already been loaded: replaces it by the wrapper, or returns. */
void route_running_program(const struct guard *guard, const struct exec_call *call);
