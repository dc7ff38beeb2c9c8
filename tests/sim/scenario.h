/* Builds made of recorded compiler curves, varied by a seed. The curves are read from the source
 * tree: $SOURCE_DIR, which `make check` sets, or else the working directory. */
#pragma once

#include "build.h"

/* NULL past the last one. */
const char *scenario_name(size_t index);

/* Returns NULL for an unknown name. The caller frees the result. */
struct build *scenario_make(const char *name, uint64_t seed);

/* Makes history wrong, as edits and another machine would: sizes and lengths by up to a factor. */
void scenario_spoil(struct knowledge *knowledge, uint64_t seed, double factor);
