/* Follows the progress of a running build in the journal. */
#pragma once

#include "ctl/live/progress.h"
#include "ctl/request.h"

/* Start it zeroed. */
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
