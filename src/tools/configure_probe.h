/* The trial compiles of configure scripts, many of which are meant to fail. */
#pragma once

#include <stdbool.h>

/* Whether a job on this file is one, by the names that build systems give them. dir is its working
 * directory, or NULL. */
bool configure_probe_matches(const char *file, const char *dir);
