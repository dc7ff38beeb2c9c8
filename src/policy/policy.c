#include "policy/policy.h"

#include "base/number.h"
#include "base/size.h"
#include "policy/admission.h"
#include "policy/eviction.h"

/* About the fastest that one CPU can fault memory in; real compilers reach 1.3 MiB a ms. */
#define FAULT_BYTES_PER_MS (2 * MIB)

#define MIN_INTERVAL_MS 3
#define MAX_INTERVAL_MS 1000
#define MIN_ADMISSION_MS 10
#define MAX_ADMISSION_MS 250

/* Growth is averaged over about this long, plus the lag. */
#define GROWTH_WINDOW_MS 10

/* A longer silence means that the build was suspended, not that the machine is busy. */
#define MAX_LAG_MS 250
#define LAG_MEMORY_MS 2000

/* At 150 us a sample, this keeps the supervisors to under a third of each CPU. */
#define MAX_SAMPLES_PER_MS 2

/* On a crowded machine an eviction takes ten times as long, and must begin that much sooner. */
static void track_lag(struct policy_state *state, uint64_t now_ms, bool any_live)
{
    uint64_t elapsed_ms = sub_u64(now_ms, state->decided_ms);
    uint64_t faded_us = min_u64(state->lag_us, MAX_LAG_MS * 1000) * LAG_MEMORY_MS /
                        add_u64(elapsed_ms, LAG_MEMORY_MS);
    uint64_t late_ms = any_live && state->overdue_ms ? sub_u64(now_ms, state->overdue_ms) : 0;
    state->lag_us = max_u64(faded_us, min_u64(late_ms, MAX_LAG_MS) * 1000);
}

static void track_growth(struct policy_trend *trend, uint64_t elapsed_ms, struct pool *pool)
{
    uint64_t lost_bytes = sub_u64(known_or(trend->headroom_bytes, 0), pool->headroom_bytes);
    uint64_t window_ms = GROWTH_WINDOW_MS + pool->lag_ms;
    uint64_t sum =
        add_u64(mul_u64(trend->growth_bytes_per_s, window_ms), mul_u64(lost_bytes, 1000));
    pool->growth_bytes_per_s = sum / add_u64(elapsed_ms, window_ms);
    trend->growth_bytes_per_s = pool->growth_bytes_per_s;
    trend->headroom_bytes = pool->headroom_bytes;
}

/* Memory that a job has just freed counts twice: in the kernel's headroom, and in the job's last
 * sample. So a rise in their sum is believed only once every job has been sampled again. */
static void track_capacity(struct policy_trend *trend, uint64_t now_ms, struct pool *pool)
{
    uint64_t bytes = add_u64(add_u64(pool->headroom_bytes, pool->live_bytes),
                             add_u64(pool->dying_bytes, pool->dormant_bytes));
    trend->claimed_bytes = min_u64(trend->claimed_bytes, bytes);
    trend->trusted_bytes = min_u64(trend->trusted_bytes, bytes);
    bool afresh = pool->live_count == 0 || trend->claimed_ms == 0 || trend->claimed_ms > now_ms;
    if (afresh || pool->oldest_sample_ms > trend->claimed_ms) {
        trend->trusted_bytes = afresh ? bytes : trend->claimed_bytes;
        trend->claimed_bytes = bytes;
        trend->claimed_ms = now_ms;
    }
    pool->doubtful_bytes = bytes - trend->trusted_bytes;
}

static void track_trends(struct policy_state *state, uint64_t now_ms, struct pools *pools)
{
    track_lag(state, now_ms, pools->at[MACHINE_POOL].live_count > 0);
    for (size_t i = 0; i < POLICY_MAX_POOLS; i++) {
        struct policy_trend *trend = &state->trends[i];
        uint64_t cap_bytes = i < pools->count ? pools->at[i].cap_bytes : 0;
        if (trend->cap_bytes != cap_bytes)
            *trend = (struct policy_trend){.cap_bytes = cap_bytes};
        if (i >= pools->count)
            continue;
        pools->at[i].lag_ms = state->lag_us / 1000;
        track_growth(trend, sub_u64(now_ms, state->decided_ms), &pools->at[i]);
    }
    track_capacity(&state->trends[MACHINE_POOL], now_ms, &pools->at[MACHINE_POOL]);
    state->decided_ms = now_ms;
}

/* The time in which a pool's jobs could use up its headroom, if there is anyone to evict. */
static uint64_t safe_interval_ms(const struct pool *pool, uint64_t cpus)
{
    if (pool->live_count + pool->dormant_count < 2)
        return MAX_INTERVAL_MS;
    uint64_t growers = max_u64(min_u64(pool->live_count, cpus), 1);
    return sub_u64(pool->headroom_bytes, pool->reserve_bytes / 2) / (growers * FAULT_BYTES_PER_MS);
}

/* How long an admission stands. A waiter's moment can come without any event, as others shrink. */
static uint64_t admission_interval_ms(const struct forecaster *forecaster)
{
    return min_u64(MIN_ADMISSION_MS + forecaster->kin.longest_ms / 128, MAX_ADMISSION_MS);
}

static uint32_t next_interval_ms(const struct forecaster *forecaster, const struct pools *pools,
                                 const struct policy_verdict *verdicts)
{
    const struct policy_view *view = forecaster->view;
    uint64_t interval_ms = MAX_INTERVAL_MS;
    for (size_t i = 0; i < pools->count; i++)
        interval_ms = min_u64(interval_ms, safe_interval_ms(&pools->at[i], view->cpus));
    for (size_t i = 0; i < view->job_count; i++)
        if (verdicts[i].wait_reason)
            interval_ms = min_u64(interval_ms, admission_interval_ms(forecaster));
    uint64_t affordable_ms =
        pools->at[MACHINE_POOL].live_count / MAX_SAMPLES_PER_MS / max_u64(view->cpus, 1);
    return (uint32_t)max_u64(interval_ms, max_u64(affordable_ms, MIN_INTERVAL_MS));
}

static uint64_t hash_roster(const struct policy_view *view)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < view->job_count; i++) {
        const struct policy_job *job = &view->jobs[i];
        uint64_t standing = job->ticket << 16 ^ job->restart_count << 4 ^
                            (job->speed_permille ? 8 : 0) ^ job_role(job);
        hash = (hash ^ standing) * UINT64_C(0x100000001b3);
    }
    return hash;
}

/* Near the limit, decisions come every few ms; forecasting that often would only cost CPU. */
static void admit(const struct forecaster *forecaster, struct pools *pools,
                  struct policy_state *state, struct policy_verdict *verdicts)
{
    const struct policy_view *view = forecaster->view;
    size_t count = min_u64(view->job_count, POLICY_MAX_JOBS);
    uint64_t roster_hash = hash_roster(view);
    if (roster_hash == state->roster_hash &&
        view->now_ms - state->admitted_ms < admission_interval_ms(forecaster)) {
        for (size_t i = 0; i < count; i++)
            verdicts[i].wait_reason = (enum wait_reason)min_u64(state->wait_reasons[i], WAIT_CPU);
        return;
    }
    admission_decide(forecaster, pools, view->now_ms - state->evicted_ms, verdicts);
    state->admitted_ms = view->now_ms;
    state->roster_hash = roster_hash;
    for (size_t i = 0; i < count; i++) {
        state->wait_reasons[i] = (uint8_t)verdicts[i].wait_reason;
        if (verdicts[i].order == ORDER_START)
            state->roster_hash = 0;
    }
}

static void hold_waiters(const struct policy_view *view, struct policy_verdict *verdicts)
{
    for (size_t i = 0; i < view->job_count; i++)
        if (job_role(&view->jobs[i]) == ROLE_WAITER)
            verdicts[i].wait_reason = view->jobs[i].cap_bytes == UNKNOWN ? WAIT_MEMORY : WAIT_CAP;
}

uint32_t policy_decide(const struct policy_view *view, struct policy_state *state,
                       struct policy_verdict *verdicts)
{
    struct pools pools;
    pools_survey(&pools, view);
    track_trends(state, view->now_ms, &pools);

    struct forecaster forecaster;
    forecaster_init(&forecaster, view);
    for (size_t i = 0; i < view->job_count; i++)
        verdicts[i] = (struct policy_verdict){.forecast_peak_bytes =
                                                  forecast_peak_bytes(&forecaster, &view->jobs[i])};

    if (eviction_decide(view, &pools, view->now_ms - state->evicted_ms, verdicts)) {
        state->evicted_ms = view->now_ms;
        hold_waiters(view, verdicts);
    } else {
        admit(&forecaster, &pools, state, verdicts);
    }
    uint32_t interval_ms = next_interval_ms(&forecaster, &pools, verdicts);
    /* Supervisors sleep for an interval each, so the next to find a decision due may take two. */
    bool watching = pools.at[MACHINE_POOL].live_count > 1;
    state->overdue_ms = watching ? add_u64(view->now_ms, 2 * interval_ms) : 0;
    return interval_ms;
}
