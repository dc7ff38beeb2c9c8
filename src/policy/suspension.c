#include "policy/suspension.h"

#include "base/number.h"

/* A job that has stopped growing may be a helper that never ends. Others are suspended for it for
 * at most this long if it computes, and for the shorter time if it only polls. */
#define MAX_SUSPENSION_MS 600000
#define MAX_POLLING_MS 30000

/* A task that has used no CPU for this long may be waiting for one that was suspended for it. */
#define BLOCKED_MS 100

static bool may_soon_end(const struct policy_job *job)
{
    return job->state == JOB_RUNNING && !(job->flags & JOB_STOPPED) && job->idle_ms < IDLE_MS &&
           job->steady_ms < (job_is_polling(job) ? MAX_POLLING_MS : MAX_SUSPENSION_MS);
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

/* Of the jobs that are not yet suspended, the oldest always goes on. */
static void suspend_on_crowded_cpus(const struct policy_view *view, const struct budget *budget,
                                    struct policy_verdict *verdicts)
{
    uint64_t allowed_count =
        1 + sub_u64(budget->headroom_bytes, budget->reserve_bytes) / TURN_BYTES;
    uint64_t count = 0;
    for (size_t i = 0; i < view->job_count; i++)
        if (!verdicts[i].must_suspend && job_is_growing(&view->jobs[i]) &&
            job_is_crowded(&view->jobs[i]))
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
        bool stays = !(job->flags & JOB_RESTARTABLE) || job->restart_count >= MAX_RESTARTS;
        verdicts[i].must_suspend =
            job != leader && (verdicts[i].must_suspend || (stays && job_is_growing(job)));
    }
}

/* Whether the other task has the first claim on memory: it is larger, and is growing too. */
static bool goes_before(const struct policy_job *other, const struct policy_job *job)
{
    bool is_larger =
        other->held_bytes == job->held_bytes ? other < job : other->held_bytes > job->held_bytes;
    bool is_piped = (job->input_pipe && job->input_pipe == other->output_pipe) ||
                    (job->output_pipe && job->output_pipe == other->input_pipe);
    return is_larger && !is_piped && job_is_unknown_task(other) && job_is_growing(other) &&
           other->idle_ms < BLOCKED_MS;
}

static bool fits_after_larger_tasks(const struct policy_view *view, const struct budgets *budgets,
                                    size_t budget, const struct policy_verdict *verdicts,
                                    size_t index)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < view->job_count; i++)
        if (goes_before(&view->jobs[i], &view->jobs[index]) &&
            budgets_include(budgets, budget, &view->jobs[i]))
            bytes = add_u64(bytes, verdicts[i].forecast_peak_bytes);
    return bytes == 0 || add_u64(bytes, verdicts[index].forecast_peak_bytes) <=
                             budget_usable_bytes(&budgets->at[budget]);
}

/* Tasks are admitted beside those that are small and at rest. If several then grow at once, they
 * take turns, as they would have if they had grown from the start. */
static void suspend_tasks_that_do_not_fit(const struct policy_view *view,
                                          const struct budgets *budgets,
                                          struct policy_verdict *verdicts)
{
    for (size_t i = 0; i < view->job_count; i++) {
        const struct policy_job *job = &view->jobs[i];
        if (job_is_unknown_task(job) && job_is_growing(job))
            verdicts[i].must_suspend =
                !fits_after_larger_tasks(view, budgets, MACHINE_BUDGET, verdicts, i) ||
                !fits_after_larger_tasks(view, budgets, budgets_find(budgets, job), verdicts, i);
    }
}

/* Each step leaves a job running, whatever the earlier ones chose. A suspended job's figures do not
 * change, so a decision that stopped all would never be undone. */
void suspension_decide(const struct policy_view *view, const struct budgets *budgets,
                       struct policy_verdict *verdicts)
{
    suspend_tasks_that_do_not_fit(view, budgets, verdicts);
    suspend_on_crowded_cpus(view, &budgets->at[MACHINE_BUDGET], verdicts);
    suspend_in_place_of_eviction(view, &budgets->at[MACHINE_BUDGET], verdicts);
}
