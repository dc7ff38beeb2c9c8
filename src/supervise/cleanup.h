/* What an attempt that is cut short leaves behind: temporary files, and outputs half written. */
#pragma once

#include "base/text.h"

#include <sys/stat.h>

struct scraps {
    char *temp_dir; /* the attempt's own TMPDIR; NULL if none could be made */
    const struct words *outputs;
    struct stat *before; /* of each output; zero where there was none */
    struct timespec began;
};

void scraps_prepare(struct scraps *scraps, const struct words *outputs);

/* Removes each output that is a regular file and was written since scraps_prepare. */
void scraps_remove_outputs(const struct scraps *scraps);

/* After an ordinary end, files that the compiler left there stay: a crash report, for one. */
void scraps_remove_temp_dir(const struct scraps *scraps, bool with_content);

void scraps_free(struct scraps *scraps);
