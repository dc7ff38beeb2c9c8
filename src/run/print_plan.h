/* --explain and --print-env, which run nothing. */
#pragma once

#include "run/options.h"

/* Returns the exit status. */
int print_plan(const struct options *options, const struct settings *settings);
