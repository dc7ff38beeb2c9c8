/* Decides what becomes of a program that a guarded process starts: a compiler goes to the wrapper,
 * a scrubbed environment gets the guard carried through it, and the shim is dropped where it could
 * not load. It is safe between vfork and exec, and the wrapper uses it for its own exec too. */
#pragma once

#include "shim/rewrite.h"

/* Starts the program in one of those ways, or as it was asked for. Returns what start does. */
int route_call(const struct guard *guard, const struct exec_call *call);

/* Whether a file of this name is a build tool whose command line the wrapper may have to adjust. */
bool route_is_build_tool(const char *path);

/* A quick test, which spares most programs the cost of program_identify. names is --compiler's. */
bool route_may_concern(const char *path, const char *names);

/* Whether a program that is started from this process, or has just become it, is a task of --each.
 */
bool route_is_task(const struct guard *guard, bool is_spawn);

/* For a program that has already been loaded: replaces it by the wrapper, or returns. */
void route_running_program(const struct guard *guard, const struct exec_call *call);

/* The wrapper that is installed with the shim, or NULL. buffer has PATH_MAX bytes. */
const char *route_find_wrapper(const struct guard *guard, char *buffer);

/* Whether an environment lacks a part of the guard that this process has. */
bool route_needs_parcel(const struct guard *guard, char *const *environment);
