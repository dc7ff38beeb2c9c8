/* Runs the command: plans and execs it, or gates it if it is a compiler. These return only on
 * failure, with the exit status. */
#pragma once

#include "run/options.h"

int launch_command(const struct options *options, const struct settings *settings);

/* For a compiler that the shim has caught; argv is the compiler's own. */
int launch_caught(const char *path, char **argv, const struct settings *settings);
