/* The start of a build, in the outermost buildguard. */
#pragma once

#include "run/context.h"

/* Gives the build its id, records it, and sets the variables through which its jobs and its end
 * find it. command is as the user typed it. */
void build_start(const struct context *context, char *const *command);
