/* A build on several machines, and the memory that it needs. */
#pragma once

#include "ctl/estimate/prediction.h"

#define ESTIMATE_MAX_SIZES 16

struct size_list {
    uint64_t items[ESTIMATE_MAX_SIZES];
    size_t count;
};

/* Each of these is tried with each of those. An empty list stands for the build's own machine. */
struct machine_sizes {
    struct size_list memory_bytes;
    struct size_list cpus;
    bool is_around_own; /* five of each, in place of the lists */
};

struct estimate {
    const struct build *build;
    struct model model; /* without its jobs */
    uint64_t least_bytes;

    /* With the build's own CPUs. */
    struct prediction own;
    struct prediction enough; /* the least memory beyond which more gains under 5% */

    /* A row for each size of memory. */
    struct prediction table[ESTIMATE_MAX_SIZES][ESTIMATE_MAX_SIZES];
    size_t row_count;
    size_t column_count;
    const struct prediction *fastest;  /* NULL if the build fits on none */
    const struct prediction *smallest; /* of those within 10% of that */
};

/* With shows_progress, a long wait draws a bar on a terminal. The caller frees the result. */
struct estimate *estimate_make(const struct build *build, const struct reserve *reserve,
                               const struct machine_sizes *sizes, bool shows_progress);
