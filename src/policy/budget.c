#include "policy/budget.h"

#include "base/number.h"
#include "policy/tuning.h"

bool job_is_polling(const struct policy_job *job)
{
    return job->cpu_permille < POLLING_CPU_PERMILLE &&
           job->speed_permille > 1000 - POLLING_CPU_PERMILLE;
}

bool job_is_crowded(const struct policy_job *job)
{
    return job->observed.duration_ms && job->speed_permille < CROWDED_SPEED_PERMILLE;
}

bool job_is_growing(const struct policy_job *job)
{
    /* Time spent waiting for a CPU shows nothing. */
    uint64_t steady_ms = (uint64_t)job->steady_ms * job->speed_permille / 1000;
    return job->state == JOB_RUNNING && !(job->flags & JOB_STOPPED) && steady_ms < GROWING_MS;
}

bool job_may_be_helper(const struct policy_job *job)
{
    if (job->steady_ms < IDLE_MS)
        return false;
    bool is_heavy = job->held_bytes > job->reserve_bytes && !job_is_polling(job);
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

size_t budgets_find(const struct budgets *budgets, const struct policy_job *job)
{
    if (job->cap_bytes == UNKNOWN)
        return MACHINE_BUDGET;
    size_t index = MACHINE_BUDGET + 1;
    while (index < POLICY_MAX_BUDGETS - 1 && index < budgets->count &&
           (budgets->at[index].cap_bytes != job->cap_bytes ||
            budgets->at[index].cap_key != job->cap_key))
        index++;
    return index;
}

static void count_job(struct budget *budget, const struct policy_job *job, enum job_role role)
{
    /* No kernel kills at a cap, so a late eviction does no harm there. */
    bool may_be_late = budget->cap_bytes == UNKNOWN && job_is_growing(job) && job_is_crowded(job);
    if (role != ROLE_NONE && !(job->flags & JOB_STOPPED))
        budget->reserve_bytes = max_u64(budget->reserve_bytes,
                                        add_u64(job->reserve_bytes, may_be_late ? TURN_BYTES : 0));
    if (role == ROLE_WAITER) {
        budget->waiter_count++;
    } else if (role == ROLE_LIVE) {
        budget->live_count++;
        budget->oldest_sample_ms = min_u64(budget->oldest_sample_ms, job->sampled_ms);
        budget->live_bytes = add_u64(budget->live_bytes, job->held_bytes);
    } else if (role == ROLE_DYING) {
        budget->dying_count++;
        budget->dying_bytes = add_u64(budget->dying_bytes, job->held_bytes);
    } else if (role == ROLE_DORMANT) {
        budget->dormant_count++;
        budget->dormant_bytes = add_u64(budget->dormant_bytes, job->held_bytes);
    }
}

uint64_t budget_held_bytes(const struct budget *budget)
{
    return add_u64(budget->live_bytes, add_u64(budget->dying_bytes, budget->dormant_bytes));
}

void budgets_gather(struct budgets *budgets, const struct policy_view *view)
{
    budgets->count = 1;
    budgets->at[MACHINE_BUDGET] = (struct budget){.cap_bytes = UNKNOWN,
                                                  .headroom_bytes = policy_headroom_bytes(view),
                                                  .oldest_sample_ms = UNKNOWN};
    for (size_t i = 0; i < view->job_count; i++) {
        const struct policy_job *job = &view->jobs[i];
        enum job_role role = job_role(job);
        count_job(&budgets->at[MACHINE_BUDGET], job, role);
        size_t index = budgets_find(budgets, job);
        if (index == MACHINE_BUDGET)
            continue;
        struct budget *budget = &budgets->at[index];
        if (index == budgets->count) {
            *budget = (struct budget){.cap_bytes = UNKNOWN, .cap_key = job->cap_key};
            budgets->count++;
        }
        budget->cap_bytes = min_u64(budget->cap_bytes, job->cap_bytes);
        count_job(budget, job, role);
        uint64_t held = budget_held_bytes(budget);
        budget->headroom_bytes = sub_u64(budget->cap_bytes, held);
        budget->excess_bytes = sub_u64(held, budget->cap_bytes);
    }
}

uint64_t budget_margin_bytes(const struct budget *budget, uint64_t delay_ms)
{
    uint64_t extra_ms = WAKEUPS_TO_EVICT * budget->lag_ms + delay_ms;
    uint64_t grown_bytes =
        max_u64(mul_u64(budget->growth_bytes_per_s, REACTION_MS + extra_ms),
                mul_u64(budget->sustained_bytes_per_s, max_u64(SUSTAINED_MS, extra_ms))) /
        1000;
    return add_u64(max_u64(budget->reserve_bytes, grown_bytes), budget->excess_bytes);
}

uint64_t budget_last_margin_bytes(const struct budget *budget, uint64_t least_bytes)
{
    uint64_t grown_bytes =
        mul_u64(budget->growth_bytes_per_s, LONE_REACTION_MS + WAKEUPS_TO_EVICT * budget->lag_ms) /
        1000;
    uint64_t kept_bytes = max_u64(budget->reserve_bytes / LONE_RESERVE_DIVISOR, least_bytes);
    return add_u64(max_u64(kept_bytes, grown_bytes), budget->excess_bytes);
}

/* The margin is wider than eviction's, or an evicted job would start again at once. */
uint64_t budget_usable_bytes(const struct budget *budget)
{
    uint64_t margin_bytes =
        mul_u64(budget_margin_bytes(budget, REACTION_MS), ADMISSION_MARGIN_PERCENT) / 100;
    return sub_u64(add_u64(budget->headroom_bytes, budget->live_bytes),
                   add_u64(budget->doubtful_bytes, margin_bytes));
}
