/* Works out, from when jobs came and went, what the build tool was waiting for. Pure. */
#pragma once

#include "replay/replay.h"

/* When a job was in the gate, in milliseconds since the build began. */
struct stay {
    uint64_t arrived_ms;
    uint64_t left_ms;
};

/* The jobs are in the order in which their commands arrived, with is_stage and branch set, and each
 * has a stay. Sets their setup_ms, pause_ms and needed_by, and returns the tool's slots. */
uint32_t order_infer(struct replay_job *jobs, const struct stay *stays, size_t job_count);
