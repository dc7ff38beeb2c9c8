/* How far a running build has come, judged by an earlier build of the same files. */
#pragma once

#include "ctl/live/past_builds.h"
#include "ctl/report/builds.h"

struct progress {
    uint64_t done_count;
    uint64_t running_count;
    uint64_t waiting_count;
    uint64_t total_count; /* these two are UNKNOWN if it has not run before */
    uint64_t left_ms;
};

/* Pure. */
struct progress progress_make(const struct build *build, const struct past_builds *past,
                              uint64_t now_ms);

/* "12 of 40 jobs done, about 3 min 10 s left"; for the caller to free. */
char *progress_describe(const struct progress *progress);
