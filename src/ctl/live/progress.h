/* How far a running build has come, judged by an earlier build of the same files. */
#pragma once

#include "ctl/live/past_builds.h"
#include "ctl/request.h"

struct progress {
    uint64_t done_count;
    uint64_t running_count;
    uint64_t waiting_count;
    uint64_t total_count; /* these two are UNKNOWN if it has not run before */
    uint64_t left_ms;
};

/* Follows a build in the journal. Start it zeroed. */
struct tracker {
    char *build_id; /* the one that `past` was read for */
    struct past_builds past;
    struct progress progress;
    bool is_running;
    uint64_t due_ms; /* of the next reading of the journal */
};

/* The progress of --build, or else of the build that was last active; NULL if that is not running.
 * has_live_jobs is whether the gate holds any, since a launcher's build has no process to ask. */
const struct progress *tracker_read(struct tracker *tracker, const struct request *request,
                                    bool has_live_jobs);
void tracker_free(struct tracker *tracker);

/* "12 of 40 jobs done, about 3 min 10 s left"; for the caller to free. */
char *progress_describe(const struct progress *progress);
