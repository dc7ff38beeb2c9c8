/* --task and --each, which make jobs of programs that are no compilers. */
#pragma once

#include "run/context.h"
#include "run/handover.h"

/* Whether --task and --each can be done as the settings ask. If not, it says why. */
bool tasks_are_possible(const struct context *context);

/* For --each: marks this process, which is about to become the command, as the runner. */
void tasks_mark_runner(char *const *command);

/* For a program that the shim has caught: whether a runner has started it, and it is to be a task.
 * Otherwise the runner's mark is taken off the handover, if it should not apply below. */
bool tasks_include(struct handover *handover, const char *path);
