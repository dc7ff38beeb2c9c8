/* Works out, from when jobs came and went, what the build tool was waiting for. Pure. */
#pragma once

#include "ctl/estimate/stages.h"
#include "replay/replay.h"

/* The jobs are those of the list, with is_stage and branch set. Sets their setup_ms, pause_ms and
 * needed_by, and returns the tool's slots. */
uint32_t order_infer(struct replay_job *jobs, const struct listed_job *list, size_t job_count);

/* Sorts the values, and returns the one at that place. */
uint64_t order_nth(uint64_t *values, size_t count, size_t place);
