#include "policy/policy.h"

#include "base/number.h"
#include "policy/admission.h"
#include "policy/eviction.h"
#include "policy/pacing.h"
#include "policy/pipelines.h"
#include "policy/suspension.h"
#include "policy/trends.h"

/* The time between decisions at the limit, and with memory to spare. */
#define MIN_INTERVAL_MS 3
#define MAX_INTERVAL_MS 1000

/* What unknown tasks take before they are suspended cannot be taken back. So they are looked at
 * before they could use up this part of the headroom. */
#define TASK_ROOM_DIVISOR 16

/* For each CPU. At 150 us a sample, this keeps the supervisors to under a third of the CPUs. */
#define MAX_SAMPLES_PER_MS 2

/* Room can appear without any event, when a running job shrinks. So waiters are considered again
 * after this part of the longest known job's length, but at least every MAX_ADMISSION_MS. */
#define ADMISSION_INTERVAL_DIVISOR 128
#define MAX_ADMISSION_MS 250

/* The time in which a budget's jobs could use up its headroom, if there is anyone to evict. */
static uint64_t safe_interval_ms(const struct budget *budget, uint64_t cpus)
{
    if (budget->live_count + budget->dormant_count < 2)
        return MAX_INTERVAL_MS;
    uint64_t growers = max_u64(min_u64(budget->live_count, cpus), 1);
    uint64_t room_bytes = sub_u64(budget->headroom_bytes, budget->reserve_bytes / 2);
    if (budget->unknown_task_count > 1)
        room_bytes /= TASK_ROOM_DIVISOR;
    return room_bytes / (growers * FAULT_BYTES_PER_MS);
}

static uint64_t admission_interval_ms(const struct forecaster *forecaster)
{
    return min_u64(MIN_ADMISSION_MS + forecaster->siblings.longest_ms / ADMISSION_INTERVAL_DIVISOR,
                   MAX_ADMISSION_MS);
}

static uint32_t next_interval_ms(const struct forecaster *forecaster, const struct budgets *budgets,
                                 const struct policy_verdict *verdicts)
{
    const struct policy_view *view = forecaster->view;
    uint64_t cpus = max_u64(1, view->hardware_cpus ? view->hardware_cpus : view->cpus);
    uint64_t interval_ms = MAX_INTERVAL_MS;
    for (size_t i = 0; i < budgets->count; i++)
        interval_ms = min_u64(interval_ms, safe_interval_ms(&budgets->at[i], cpus));
    for (size_t i = 0; i < view->job_count; i++)
        if (verdicts[i].wait_reason)
            interval_ms = min_u64(interval_ms, admission_interval_ms(forecaster));
    uint64_t affordable_ms = budgets->at[MACHINE_BUDGET].live_count / MAX_SAMPLES_PER_MS /
                             max_u64(min_u64(cpus, view->cpus), 1);
    return (uint32_t)max_u64(interval_ms, max_u64(affordable_ms, MIN_INTERVAL_MS));
}

static uint64_t hash_jobs(const struct policy_view *view)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < view->job_count; i++) {
        const struct policy_job *job = &view->jobs[i];
        uint64_t summary = job->ticket << 16 ^ job->restart_count << 4 ^
                           (job->speed_permille ? 8 : 0) ^ job_role(job);
        hash = (hash ^ summary) * UINT64_C(0x100000001b3);
    }
    return hash;
}

/* Near the limit, decisions come every few ms; forecasting that often would only cost CPU. */
static void admit(const struct forecaster *forecaster, struct budgets *budgets,
                  struct policy_state *state, struct policy_verdict *verdicts)
{
    const struct policy_view *view = forecaster->view;
    size_t count = min_u64(view->job_count, POLICY_MAX_JOBS);
    uint64_t jobs_hash = hash_jobs(view);
    if (jobs_hash == state->jobs_hash &&
        view->now_ms - state->admitted_ms < admission_interval_ms(forecaster)) {
        for (size_t i = 0; i < count; i++)
            verdicts[i].wait_reason = (enum wait_reason)min_u64(state->wait_reasons[i], WAIT_CPU);
        return;
    }
    admission_decide(forecaster, budgets, state, verdicts);
    pipelines_admit(view, verdicts);
    state->admitted_ms = view->now_ms;
    state->jobs_hash = jobs_hash;
    for (size_t i = 0; i < count; i++) {
        state->wait_reasons[i] = (uint8_t)verdicts[i].wait_reason;
        if (verdicts[i].order == ORDER_START)
            state->jobs_hash = 0;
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
    struct budgets budgets;
    budgets_gather(&budgets, view);
    trends_update(state, view, &budgets);

    struct forecaster forecaster;
    forecaster_init(&forecaster, view);
    for (size_t i = 0; i < view->job_count; i++)
        verdicts[i] = (struct policy_verdict){.forecast_peak_bytes =
                                                  forecast_peak_bytes(&forecaster, &view->jobs[i])};

    if (eviction_decide(view, &budgets, view->now_ms - state->evicted_ms, verdicts)) {
        state->evicted_ms = view->now_ms;
        hold_waiters(view, verdicts);
    } else {
        admit(&forecaster, &budgets, state, verdicts);
    }
    suspension_decide(view, &budgets, verdicts);
    uint32_t interval_ms = next_interval_ms(&forecaster, &budgets, verdicts);
    /* Supervisors sleep for an interval each, so the next to find a decision due may take two. */
    bool watching = budgets.at[MACHINE_BUDGET].live_count > 1;
    state->overdue_ms = watching ? add_u64(view->now_ms, 2 * interval_ms) : 0;
    return interval_ms;
}
