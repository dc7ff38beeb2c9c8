/* What the free memory allows one running job to do. Pure. */
#pragma once

#include "policy/job.h"

struct job_room {
    uint64_t headroom_bytes;     /* or UNKNOWN */
    uint64_t other_capped_bytes; /* held by the other jobs under this job's cap */
    uint64_t other_growth_bytes; /* what the jobs that may not make way could still take */
    size_t other_running_count;  /* those being evicted too */
    size_t other_waiting_count;
};

/* Adds another running job to other_growth_bytes. */
void job_room_count_growth(struct job_room *room, const struct policy_job *job,
                           const struct policy_job *other);

/* Whether the job may be lent jobserver tokens, and so start more workers. */
bool job_room_allows_tokens(const struct job_room *room, const struct policy_job *job);

/* Whether it may tell the build tool of an early output, after which it cannot be restarted. */
bool job_room_allows_announcing(const struct job_room *room, const struct policy_job *job);

/* Whether a job that has failed may have done so for want of memory, though the kernel killed
 * nothing: earlyoom ends a stage, or strict overcommit refuses an allocation. */
bool job_room_was_short(uint64_t limit_bytes, uint64_t least_headroom_bytes);

/* Whether the kernel or earlyoom could have chosen a job of this size. */
bool job_room_is_likely_victim(uint64_t limit_bytes, uint64_t peak_bytes);
