#include "policy/trends.h"

#include "base/number.h"

/* The lag is how late decisions have recently been, and it fades over LAG_MEMORY_MS. A delay
 * longer than MAX_LAG_MS means that the build was suspended, not that the machine is busy. */
#define MAX_LAG_MS 250
#define LAG_MEMORY_MS 2000

/* Growth is averaged twice: over a short time to catch a burst, and over a long one. */
#define GROWTH_WINDOW_MS 10
#define SUSTAINED_WINDOW_MS 200

/* A limit is inferred when all of the cgroup's processes were stalled on memory for this share of
 * at least this long. Ordinary reclaim of page cache stays far below it. */
#define STALL_SHARE 0.2F
#define STALL_WINDOW_MS 200

/* The inferred limit is this share of what the jobs held then. */
#define INFERRED_LIMIT_SHARE 0.8F

/* The pressure may have had a passing cause. So the inferred limit doubles after each such period
 * without a stall, and is forgotten after this many periods. */
#define INFERRED_LIMIT_PERIOD_MS 30000
#define INFERRED_LIMIT_PERIODS 4

/* On a crowded machine an eviction takes ten times as long, and must begin that much sooner. */
static void track_lag(struct policy_state *state, uint64_t now_ms, bool any_live)
{
    uint64_t elapsed_ms = sub_u64(now_ms, state->decided_ms);
    uint64_t faded_us = min_u64(state->lag_us, MAX_LAG_MS * 1000) * LAG_MEMORY_MS /
                        add_u64(elapsed_ms, LAG_MEMORY_MS);
    uint64_t late_ms = any_live && state->overdue_ms ? sub_u64(now_ms, state->overdue_ms) : 0;
    state->lag_us = max_u64(faded_us, min_u64(late_ms, MAX_LAG_MS) * 1000);
}

static uint64_t moving_average(uint64_t bytes_per_s, uint64_t window_ms, uint64_t new_bytes,
                               uint64_t elapsed_ms)
{
    return add_u64(mul_u64(bytes_per_s, window_ms), mul_u64(new_bytes, 1000)) /
           add_u64(elapsed_ms, window_ms);
}

static void track_growth(struct policy_trend *trend, uint64_t elapsed_ms, struct budget *budget)
{
    if (trend->cap_bytes != budget->cap_bytes || trend->cap_key != budget->cap_key)
        *trend = (struct policy_trend){.cap_bytes = budget->cap_bytes, .cap_key = budget->cap_key};
    uint64_t lost_bytes = sub_u64(known_or(trend->headroom_bytes, 0), budget->headroom_bytes);
    trend->headroom_bytes = budget->headroom_bytes;
    trend->growth_bytes_per_s = moving_average(
        trend->growth_bytes_per_s, GROWTH_WINDOW_MS + budget->lag_ms, lost_bytes, elapsed_ms);
    trend->sustained_bytes_per_s =
        moving_average(trend->sustained_bytes_per_s, SUSTAINED_WINDOW_MS, lost_bytes, elapsed_ms);
    budget->growth_bytes_per_s = trend->growth_bytes_per_s;
    budget->sustained_bytes_per_s = budget_is_enforced(budget) ? trend->sustained_bytes_per_s : 0;
}

/* Memory that a job has just freed counts twice: in the kernel's headroom, and in the job's last
 * sample. So a rise in their sum is believed only once every job has been sampled again. */
static void track_capacity(struct policy_capacity *capacity, uint64_t now_ms, struct budget *budget)
{
    uint64_t bytes = add_u64(budget->headroom_bytes, budget_held_bytes(budget));
    capacity->pending_bytes = min_u64(capacity->pending_bytes, bytes);
    capacity->confirmed_bytes = min_u64(capacity->confirmed_bytes, bytes);
    bool afresh =
        budget->live_count == 0 || capacity->pending_ms == 0 || capacity->pending_ms > now_ms;
    if (afresh || budget->oldest_sample_ms > capacity->pending_ms) {
        capacity->confirmed_bytes = afresh ? bytes : capacity->pending_bytes;
        capacity->pending_bytes = bytes;
        capacity->pending_ms = now_ms;
    }
    budget->doubtful_bytes = bytes - capacity->confirmed_bytes;
}

static void track_pressure(struct policy_pressure *pressure, const struct policy_view *view,
                           const struct budget *budget)
{
    uint64_t elapsed_ms = view->now_ms - pressure->read_ms;
    if (elapsed_ms < STALL_WINDOW_MS)
        return;
    float stall_ms = (float)sub_u64(view->stall_us, pressure->stall_us) / 1000;
    /* One job alone stalls whatever the gate does, so that teaches nothing about two. */
    if (pressure->read_ms && budget->live_count > 1 && stall_ms > STALL_SHARE * (float)elapsed_ms) {
        pressure->stalled_ms = view->now_ms;
        pressure->limit_bytes = (uint64_t)((float)budget_held_bytes(budget) * INFERRED_LIMIT_SHARE);
    }
    pressure->read_ms = view->now_ms;
    pressure->stall_us = view->stall_us;
}

static void apply_inferred_limit(const struct policy_pressure *pressure, uint64_t now_ms,
                                 struct budget *budget)
{
    uint64_t periods = (now_ms - pressure->stalled_ms) / INFERRED_LIMIT_PERIOD_MS;
    if (!pressure->stalled_ms || periods >= INFERRED_LIMIT_PERIODS)
        return;
    uint64_t limit_bytes = mul_u64(pressure->limit_bytes, UINT64_C(1) << periods);
    /* The reserve belongs to the visible limit, and may well be larger than this one. */
    uint64_t headroom_bytes =
        sub_u64(add_u64(limit_bytes, budget->reserve_bytes), budget_held_bytes(budget));
    budget->headroom_bytes = min_u64(budget->headroom_bytes, headroom_bytes);
    budget->excess_bytes =
        sub_u64(budget_held_bytes(budget), add_u64(limit_bytes, budget->reserve_bytes));
}

void trends_update(struct policy_state *state, const struct policy_view *view,
                   struct budgets *budgets)
{
    struct budget *machine = &budgets->at[MACHINE_BUDGET];
    track_lag(state, view->now_ms, machine->live_count > 0);
    for (size_t i = 0; i < budgets->count; i++) {
        budgets->at[i].lag_ms = state->lag_us / 1000;
        track_growth(&state->trends[i], sub_u64(view->now_ms, state->decided_ms), &budgets->at[i]);
    }
    for (size_t i = budgets->count; i < POLICY_MAX_BUDGETS; i++)
        state->trends[i].cap_bytes = 0;
    track_pressure(&state->pressure, view, machine);
    apply_inferred_limit(&state->pressure, view->now_ms, machine);
    track_capacity(&state->capacity, view->now_ms, machine);
    state->decided_ms = view->now_ms;
}
