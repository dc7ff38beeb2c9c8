/* A build's memory over time, in a space that does not grow with the build. Pure. */
#pragma once

#include "ctl/report/summary.h"

#define TIMELINE_COLUMNS 440

/* One moment stands for a column: the one in which the jobs held the most. A sum of each job's own
 * highest would stack jobs that only followed one another. */
struct timeline_column {
    uint64_t total_kib;
    uint64_t heaviest_kib[HEAVIEST_SHOWN]; /* the parts of it, in the order of the summary's list */
    uint64_t waiting_count;
    uint64_t cpu_permille; /* the mean over the column; a job is taken to use its CPU time evenly */
    bool has_restart;
};

/* TIMELINE_COLUMNS columns from the start of the build to its end, for the caller to free. */
struct timeline_column *timeline_make(const struct summary *summary);
