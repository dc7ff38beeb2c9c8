#include "policy/suspension.h"

#include "base/number.h"
#include "policy/tuning.h"

static bool may_soon_end(const struct policy_job *job)
{
    return job->state == JOB_RUNNING && !(job->flags & JOB_STOPPED) && job->idle_ms < IDLE_MS &&
           job->steady_ms < (job_is_polling(job) ? OUTSIDE_WAIT_MS : MAX_SUSPENSION_MS);
}

/* The job that goes on when none can be evicted: the largest of those that have stopped growing, or
 * else of all. */
static const struct policy_job *choose_leader(const struct policy_view *view)
{
    const struct policy_job *leader = NULL;
    for (size_t i = 0; i < view->job_count; i++) {
        const struct policy_job *job = &view->jobs[i];
        if (!may_soon_end(job) || job->held_bytes < job->reserve_bytes)
            continue;
        if (!leader ||
            (job_is_growing(job) == job_is_growing(leader) ? job->held_bytes > leader->held_bytes
                                                           : job_is_growing(leader)))
            leader = job;
    }
    return leader;
}

/* The oldest always goes on, so the build advances. */
static void suspend_on_crowded_cpus(const struct policy_view *view, const struct budget *budget,
                                    struct policy_verdict *verdicts)
{
    uint64_t allowed_count =
        1 + sub_u64(budget->headroom_bytes, budget->reserve_bytes) / TURN_BYTES;
    uint64_t count = 0;
    for (size_t i = 0; i < view->job_count; i++)
        if (job_is_growing(&view->jobs[i]) && job_is_crowded(&view->jobs[i]))
            verdicts[i].must_suspend = ++count > allowed_count;
}

static void suspend_in_place_of_eviction(const struct policy_view *view,
                                         const struct budget *budget,
                                         struct policy_verdict *verdicts)
{
    /* A job that is let go takes this much before it can be stopped again. */
    uint64_t burst_bytes = min_u64(budget->reserve_bytes, FAULT_BYTES_PER_MS * REACTION_MS);
    if (budget->headroom_bytes >= budget_last_margin_bytes(budget, burst_bytes))
        return;
    const struct policy_job *leader = choose_leader(view);
    for (size_t i = 0; i < view->job_count && leader; i++) {
        const struct policy_job *job = &view->jobs[i];
        bool stays = !(job->flags & JOB_RESTARTABLE) || job->restart_count >= MAX_YIELDS;
        verdicts[i].must_suspend =
            job != leader && (verdicts[i].must_suspend || (stays && job_is_growing(job)));
    }
}

void suspension_decide(const struct policy_view *view, const struct budget *budget,
                       struct policy_verdict *verdicts)
{
    suspend_on_crowded_cpus(view, budget, verdicts);
    suspend_in_place_of_eviction(view, budget, verdicts);
}
