/* Macros that stamp a build, such as -DGIT_SHA=1a2b3c4. Their values change with every commit and
 * say nothing about memory, unlike that of -DHEAD_DIM=256, which selects code. */
#pragma once

#include <stdbool.h>

/* definition is NAME or NAME=VALUE, as it follows -D. */
bool define_is_stamp(const char *definition);
