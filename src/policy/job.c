#include "policy/job.h"

#include "base/number.h"

/* Below this use of a CPU, a job only polls. */
#define POLLING_CPU_PERMILLE 100
/* Below this speed, it shares its CPU with others. */
#define CROWDED_SPEED_PERMILLE 750
/* It is growing if its peak has risen within this much of its progress. */
#define GROWING_MS 500
/* A task that is large and computes is more likely a long test than a helper, so it has this long
 * in place of IDLE_MS. */
#define HEAVY_HELPER_MS 10000
/* A record is outgrown by a job of this many times its peak that holds this part of the limit. */
#define OUTGROWN_FACTOR 2
#define OUTGROWN_LIMIT_DIVISOR 50

bool job_is_polling(const struct policy_job *job)
{
    return job->cpu_permille < POLLING_CPU_PERMILLE &&
           job->speed_permille > 1000 - POLLING_CPU_PERMILLE;
}

bool job_is_crowded(const struct policy_job *job)
{
    return job->observed.duration_ms && job->speed_permille < CROWDED_SPEED_PERMILLE;
}

uint64_t job_steady_progress_ms(const struct policy_job *job)
{
    return (uint64_t)job->steady_ms * job->speed_permille / 1000;
}

bool job_is_growing(const struct policy_job *job)
{
    return job->state == JOB_RUNNING && !(job->flags & JOB_STOPPED) &&
           job_steady_progress_ms(job) < GROWING_MS;
}

bool job_may_be_helper(const struct policy_job *job)
{
    if (job->steady_ms < IDLE_MS)
        return false;
    bool is_heavy = job->held_bytes > job->reserve_bytes && !job_is_polling(job);
    /* One that ran for longer last time is likely to end, or to grow as it did then. */
    bool ended_later = job->observed.duration_ms < job->recorded.duration_ms;
    if (is_heavy)
        return !ended_later && job->steady_ms >= HEAVY_HELPER_MS;
    return !ended_later || job->held_bytes >= curve_peak_bytes(&job->recorded) / 2;
}

/* A compiler that computes will end, but a task may go on until another tells it to stop. */
static bool is_dormant(const struct policy_job *job)
{
    return job->flags & JOB_TASK ? job_may_be_helper(job) : job->idle_ms >= IDLE_MS;
}

enum job_role job_role(const struct policy_job *job)
{
    bool stopped = job->flags & JOB_STOPPED;
    switch (job->state) {
    case JOB_WAITING:
        return stopped ? ROLE_NONE : ROLE_WAITER;
    case JOB_RUNNING:
        return stopped || is_dormant(job) ? ROLE_DORMANT : ROLE_LIVE;
    case JOB_DYING:
        return stopped ? ROLE_DORMANT : ROLE_DYING;
    default:
        return ROLE_NONE;
    }
}

bool job_is_unknown_task(const struct policy_job *job)
{
    return (job->flags & (JOB_RESTARTABLE | JOB_TASK)) == JOB_TASK && !job->recorded.duration_ms;
}

const struct curve *job_seen_curve(const struct policy_job *job)
{
    return job->observed.duration_ms < job->attempted.duration_ms ? &job->attempted
                                                                  : &job->observed;
}

uint64_t job_seen_peak_bytes(const struct policy_job *job)
{
    uint64_t bytes = max_u64(job->held_bytes, curve_peak_bytes(&job->observed));
    return job->attempted.duration_ms ? max_u64(bytes, curve_peak_bytes(&job->attempted)) : bytes;
}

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
