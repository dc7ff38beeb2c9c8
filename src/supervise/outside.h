/* Memory outside the ledger, and the wait of a job that has made way for it. */
#pragma once

#include "policy/lone_job.h"

struct gated_job;

/* What one job has found out. See struct lone_view. */
struct outside_memory {
    uint64_t seen_bytes; /* at the last outside_measure */
    uint64_t fixed_bytes;
    uint64_t idle_bytes;
    uint32_t wait_count;
    uint64_t waited_ms;
};

/* Brings fixed_bytes up to date, in the view too. It reads a dozen files, so it is left until the
 * job is about to wait. */
void outside_measure(struct gated_job *gated, struct lone_view *view);

/* Stays out of the queue until that memory has gone, or there is no hope that it will. */
void outside_await(struct gated_job *gated, bool can_spill);
