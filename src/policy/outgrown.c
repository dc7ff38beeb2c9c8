#include "policy/outgrown.h"

#include "base/number.h"
#include "policy/siblings.h"
#include "policy/tuning.h"

bool outgrown_by(const struct curve *record, uint64_t peak_bytes, uint64_t limit_bytes)
{
    return record->duration_ms && peak_bytes / OUTGROWN_FACTOR > curve_peak_bytes(record) &&
           peak_bytes > limit_bytes / OUTGROWN_LIMIT_DIVISOR;
}

void outgrown_drop_records(struct policy_job *jobs, size_t job_count, uint64_t limit_bytes)
{
    for (size_t i = 0; i < job_count; i++) {
        if (!outgrown_by(&jobs[i].recorded, job_seen_peak_bytes(&jobs[i]),
                         min_u64(limit_bytes, jobs[i].cap_bytes)))
            continue;
        for (size_t j = 0; j < job_count; j++)
            if (jobs[j].family_key == jobs[i].family_key)
                jobs[j].recorded = (struct curve){0};
    }
}
