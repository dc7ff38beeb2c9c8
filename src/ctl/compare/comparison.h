/* What grew from one build to another, file by file. Pure. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct growth {
    const char *file; /* as the new build names it; it points into that build's jobs */
    uint64_t before, after;
    bool is_over_bound;
};

/* Those over the bound come first, and then the largest gains. */
struct growths {
    struct growth *items;
    size_t count;
};

struct comparison {
    size_t common_count, added_count, removed_count; /* of files */
    struct growths peak_bytes, cpu_ms;
    size_t over_bound_count;
    uint64_t old_cpu_ms, new_cpu_ms; /* of the common files for which both are known, or UNKNOWN */
};

/* The jobs are as in a JSON report. A peak that grew by more than bound_percent, which may be
 * INFINITY, is over the bound. */
struct comparison comparison_make(const json_t *old_jobs, const json_t *new_jobs,
                                  double bound_percent);
void comparison_free(struct comparison *comparison);

double growth_percent(const struct growth *growth);
