#include "policy/budget.h"

#include "base/number.h"

/* A job that has used no CPU for this long may be waiting for one in the queue. */
#define IDLE_MS 3000

/* Each of these may have to wait for a CPU: the decider, the supervisor, its keeper, the victim. */
#define WAKEUPS_TO_EVICT 4

enum job_role job_role(const struct policy_job *job)
{
    bool stopped = job->flags & JOB_STOPPED;
    switch (job->state) {
    case JOB_WAITING:
        return stopped ? ROLE_NONE : ROLE_WAITER;
    case JOB_RUNNING:
        return stopped || job->idle_ms >= IDLE_MS ? ROLE_DORMANT : ROLE_LIVE;
    case JOB_DYING:
        return stopped ? ROLE_DORMANT : ROLE_DYING;
    default:
        return ROLE_NONE;
    }
}

size_t pools_find(const struct pools *pools, const struct policy_job *job)
{
    if (job->cap_bytes == UNKNOWN)
        return MACHINE_POOL;
    size_t index = MACHINE_POOL + 1;
    while (index < POLICY_MAX_POOLS - 1 && index < pools->count &&
           pools->at[index].cap_bytes != job->cap_bytes)
        index++;
    return index;
}

static void count_job(struct pool *pool, const struct policy_job *job, enum job_role role)
{
    if (role != ROLE_NONE && !(job->flags & JOB_STOPPED))
        pool->reserve_bytes = max_u64(pool->reserve_bytes, job->reserve_bytes);
    if (role == ROLE_WAITER) {
        pool->waiter_count++;
    } else if (role == ROLE_LIVE) {
        pool->live_count++;
        pool->oldest_sample_ms = min_u64(pool->oldest_sample_ms, job->sampled_ms);
        pool->live_bytes = add_u64(pool->live_bytes, job->held_bytes);
    } else if (role == ROLE_DYING) {
        pool->dying_count++;
        pool->dying_bytes = add_u64(pool->dying_bytes, job->held_bytes);
    } else if (role == ROLE_DORMANT) {
        pool->dormant_count++;
        pool->dormant_bytes = add_u64(pool->dormant_bytes, job->held_bytes);
    }
}

void pools_survey(struct pools *pools, const struct policy_view *view)
{
    pools->count = 1;
    pools->at[MACHINE_POOL] = (struct pool){
        .cap_bytes = UNKNOWN, .headroom_bytes = view->headroom_bytes, .oldest_sample_ms = UNKNOWN};
    for (size_t i = 0; i < view->job_count; i++) {
        const struct policy_job *job = &view->jobs[i];
        enum job_role role = job_role(job);
        count_job(&pools->at[MACHINE_POOL], job, role);
        size_t index = pools_find(pools, job);
        if (index == MACHINE_POOL)
            continue;
        struct pool *pool = &pools->at[index];
        if (index == pools->count) {
            *pool = (struct pool){.cap_bytes = UNKNOWN};
            pools->count++;
        }
        pool->cap_bytes = min_u64(pool->cap_bytes, job->cap_bytes);
        count_job(pool, job, role);
        uint64_t held = add_u64(pool->live_bytes, add_u64(pool->dying_bytes, pool->dormant_bytes));
        pool->headroom_bytes = sub_u64(pool->cap_bytes, held);
        pool->excess_bytes = sub_u64(held, pool->cap_bytes);
    }
}

uint64_t pool_margin_bytes(const struct pool *pool, uint64_t delay_ms)
{
    uint64_t wait_ms = REACTION_MS + WAKEUPS_TO_EVICT * pool->lag_ms + delay_ms;
    uint64_t grown_bytes = mul_u64(pool->growth_bytes_per_s, wait_ms) / 1000;
    return add_u64(max_u64(pool->reserve_bytes, grown_bytes), pool->excess_bytes);
}

/* With a wider margin than eviction's, so that what has evicted a job also keeps it waiting. */
uint64_t pool_budget_bytes(const struct pool *pool)
{
    return sub_u64(add_u64(pool->headroom_bytes, pool->live_bytes),
                   add_u64(pool->doubtful_bytes, pool_margin_bytes(pool, REACTION_MS)));
}
