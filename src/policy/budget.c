#include "policy/budget.h"

#include "base/number.h"

/* Four processes take part in an eviction, and each may have to wait for a CPU: the one that
 * decides, the victim's supervisor, its keeper and the victim. */
#define WAKEUPS_TO_EVICT 4

/* The last job that grows leaves only this part of the reserve free. */
#define LAST_RESERVE_DIVISOR 4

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

bool budgets_include(const struct budgets *budgets, size_t index, const struct policy_job *job)
{
    return index == MACHINE_BUDGET || budgets_find(budgets, job) == index;
}

static void count_job(struct budget *budget, const struct policy_job *job, enum job_role role)
{
    bool may_be_late = budget_is_enforced(budget) && job_is_growing(job) && job_is_crowded(job);
    if (role != ROLE_NONE && !(job->flags & JOB_STOPPED))
        budget->reserve_bytes = max_u64(budget->reserve_bytes,
                                        add_u64(job->reserve_bytes, may_be_late ? TURN_BYTES : 0));
    budget->has_restarts |= job->restart_count > 0;
    if (role == ROLE_WAITER) {
        budget->waiter_count++;
    } else if (role == ROLE_LIVE) {
        budget->live_count++;
        budget->unknown_task_count += job_is_unknown_task(job);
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

uint64_t budget_machine_headroom_bytes(const struct policy_view *view)
{
    uint64_t bytes = view->headroom_bytes;
    for (size_t i = 0; i < view->job_count && bytes != UNKNOWN; i++)
        bytes = sub_u64(bytes, view->jobs[i].swapped_bytes);
    return bytes;
}

void budgets_gather(struct budgets *budgets, const struct policy_view *view)
{
    budgets->count = 1;
    budgets->at[MACHINE_BUDGET] =
        (struct budget){.cap_bytes = UNKNOWN,
                        .headroom_bytes = budget_machine_headroom_bytes(view),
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
        if (!(job->flags & JOB_STOPPED))
            budget->outside_bytes = max_u64(budget->outside_bytes, job->cap_outside_bytes);
        count_job(budget, job, role);
        uint64_t held = add_u64(budget_held_bytes(budget), budget->outside_bytes);
        budget->headroom_bytes = sub_u64(budget->cap_bytes, held);
        budget->excess_bytes = sub_u64(held, budget->cap_bytes);
    }
}

/* What the jobs would take while an eviction is under way, or kept_bytes if that is more. */
static uint64_t margin_bytes(const struct budget *budget, uint64_t kept_bytes, uint64_t delay_ms)
{
    uint64_t grown_bytes = mul_u64(budget->growth_bytes_per_s, REACTION_MS + delay_ms) / 1000;
    return add_u64(max_u64(kept_bytes, grown_bytes), budget->excess_bytes);
}

uint64_t budget_margin_bytes(const struct budget *budget, uint64_t delay_ms)
{
    delay_ms += WAKEUPS_TO_EVICT * budget->lag_ms;
    uint64_t stall_bytes =
        mul_u64(budget->sustained_bytes_per_s, max_u64(SUSTAINED_MS, delay_ms)) / 1000;
    return margin_bytes(budget, max_u64(budget->reserve_bytes, stall_bytes), delay_ms);
}

uint64_t budget_last_margin_bytes(const struct budget *budget, uint64_t least_bytes)
{
    return margin_bytes(budget, max_u64(budget->reserve_bytes / LAST_RESERVE_DIVISOR, least_bytes),
                        WAKEUPS_TO_EVICT * budget->lag_ms);
}

/* The margin is wider than eviction's, or an evicted job would start again at once. */
uint64_t budget_usable_bytes(const struct budget *budget)
{
    return sub_u64(add_u64(budget->headroom_bytes, budget->live_bytes),
                   add_u64(budget->doubtful_bytes, budget_margin_bytes(budget, REACTION_MS)));
}
