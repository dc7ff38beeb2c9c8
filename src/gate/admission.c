#include "gate/admission.h"

#include "base/number.h"

static const float RESERVATIONS = 1.0F;
static const float LONGEST_FIRST = 1.0F;
static const float BUDGET_SHARE = 1.0F;
static const float CPU_SLACK = 0.25F;

#define MAX_RESTARTS 4
#define MAX_PASSES 256
#define MAX_REFUSALS 32
#define PATIENCE_MS 1000
#define JOB_PIDS 4
#define HEAVY_JOB_PIDS 8

struct admission {
    const struct policy_view *view;
    const struct forecaster *forecaster;
    struct pools *pools;
    struct policy_verdict *verdicts;
    uint64_t since_eviction_ms;
    uint64_t free_pids;
    float busy_cpus;
    bool alone_runs;
    size_t oldest; /* the first job that is live or waits */
    size_t reservations;
    float budget_bytes[MAX_POOLS];
    bool tight[MAX_POOLS]; /* the peaks of all its jobs would not fit together */
    struct forecast load[MAX_POOLS];
    struct forecast promised[MAX_POOLS]; /* to jobs that cannot start yet */
};

static uint64_t pids_needed(const struct policy_job *job)
{
    return job->flags & JOB_HEAVY_KIND ? HEAVY_JOB_PIDS : JOB_PIDS;
}

/* The CPUs that a job would use if it had them. */
static float cpus_wanted(const struct policy_job *job)
{
    return job->speed_permille ? (float)job->cpu_permille / (float)job->speed_permille : 1;
}

static void add_forecast(struct forecast *sums, size_t pool, const struct forecast *forecast)
{
    for (size_t i = 0; i < FORECAST_MOMENTS; i++) {
        sums[MACHINE_POOL].bytes[i] += forecast->bytes[i];
        if (pool != MACHINE_POOL)
            sums[pool].bytes[i] += forecast->bytes[i];
    }
}

static bool is_tight(const struct admission *admission, size_t pool)
{
    return admission->tight[MACHINE_POOL] || admission->tight[pool];
}

static void survey(struct admission *admission)
{
    const struct policy_view *view = admission->view;
    float peaks[MAX_POOLS] = {0};
    admission->oldest = view->job_count;
    for (size_t i = 0; i < view->job_count; i++) {
        const struct policy_job *job = &view->jobs[i];
        enum job_role role = job_role(job);
        if (role != ROLE_LIVE && role != ROLE_WAITER)
            continue;
        admission->oldest = min_u64(admission->oldest, i);
        size_t pool = pools_find(admission->pools, job);
        float peak = (float)admission->verdicts[i].forecast_peak_bytes;
        peaks[MACHINE_POOL] += peak;
        peaks[pool] += pool == MACHINE_POOL ? 0 : peak;
        if (role == ROLE_LIVE) {
            admission->busy_cpus += cpus_wanted(job);
            admission->alone_runs |= (job->flags & JOB_ALONE) != 0;
            admission->free_pids =
                sub_u64(admission->free_pids, sub_u64(pids_needed(job), job->process_count));
        }
    }
    for (size_t pool = 0; pool < admission->pools->count; pool++) {
        admission->budget_bytes[pool] =
            BUDGET_SHARE * (float)pool_budget_bytes(&admission->pools->at[pool]);
        admission->tight[pool] = peaks[pool] * 1.25F > admission->budget_bytes[pool];
    }
}

static void forecast_load(struct admission *admission)
{
    for (size_t i = 0; i < admission->view->job_count; i++) {
        const struct policy_job *job = &admission->view->jobs[i];
        size_t pool = pools_find(admission->pools, job);
        if (job_role(job) != ROLE_LIVE || !is_tight(admission, pool))
            continue;
        struct forecast forecast;
        forecast_job(admission->forecaster, job, 0, &forecast);
        add_forecast(admission->load, pool, &forecast);
    }
}

/* Whether a job that does not fit may try its luck, as nothing that it could wait for will end. */
static bool is_lone(const struct admission *admission, size_t pool, const struct policy_job *job)
{
    const struct pool *shared = &admission->pools->at[pool];
    if (shared->live_count || shared->dying_count)
        return false;
    uint64_t patience_ms = PATIENCE_MS << min_u64(job->restart_count, MAX_RESTARTS);
    return shared->dormant_bytes <= shared->reserve_bytes || job->restart_count == 0 ||
           admission->since_eviction_ms >= patience_ms;
}

static enum wait_reason check_pool(const struct admission *admission, size_t pool,
                                   const struct forecast *forecast)
{
    enum wait_reason reason = WAIT_NONE;
    float budget = admission->budget_bytes[pool];
    for (size_t i = 0; i < FORECAST_MOMENTS && admission->tight[pool]; i++) {
        float bytes = admission->load[pool].bytes[i] + forecast->bytes[i];
        if (forecast->bytes[i] < budget / 1024 && i > 0)
            continue;
        if (bytes > budget)
            return pool == MACHINE_POOL ? WAIT_MEMORY : WAIT_CAP;
        if (bytes + admission->promised[pool].bytes[i] > budget)
            reason = WAIT_TURN;
    }
    return reason;
}

static enum wait_reason check_memory(const struct admission *admission,
                                     const struct policy_job *job, const struct forecast *forecast)
{
    size_t pool = pools_find(admission->pools, job);
    enum wait_reason reason = WAIT_NONE;
    if (pool != MACHINE_POOL && !is_lone(admission, pool, job))
        reason = check_pool(admission, pool, forecast);
    return reason ? reason : check_pool(admission, MACHINE_POOL, forecast);
}

/* Keeps the earliest room for a job free from those that come after it. */
static void promise_room(struct admission *admission, const struct policy_job *job)
{
    struct forecast forecast;
    for (size_t moment = 4; moment < FORECAST_MOMENTS; moment += 4) {
        forecast_job(admission->forecaster, job,
                     forecaster_moment_ms(admission->forecaster, moment), &forecast);
        if (check_memory(admission, job, &forecast) == WAIT_NONE)
            break;
    }
    add_forecast(admission->promised, pools_find(admission->pools, job), &forecast);
}

static enum wait_reason check_rules(const struct admission *admission, size_t index)
{
    const struct policy_job *job = &admission->view->jobs[index];
    size_t pool = pools_find(admission->pools, job);
    if (admission->alone_runs || job->flags & JOB_ALONE)
        return WAIT_ALONE;
    if (admission->free_pids < pids_needed(job))
        return WAIT_PIDS;
    if (!is_tight(admission, pool) || is_lone(admission, pool, job))
        return WAIT_NONE;
    if (job->restart_count >= MAX_RESTARTS && index != admission->oldest)
        return WAIT_MEMORY;
    if (admission->busy_cpus > (float)admission->view->cpus - CPU_SLACK)
        return WAIT_CPU;
    return WAIT_NONE;
}

static void consider(struct admission *admission, size_t index)
{
    const struct policy_job *job = &admission->view->jobs[index];
    struct policy_verdict *verdict = &admission->verdicts[index];
    size_t pool = pools_find(admission->pools, job);
    bool lone = is_lone(admission, MACHINE_POOL, job);
    verdict->wait_reason = lone ? WAIT_NONE : check_rules(admission, index);
    if (verdict->wait_reason)
        return;
    if (is_tight(admission, pool)) {
        struct forecast forecast;
        forecast_job(admission->forecaster, job, 0, &forecast);
        verdict->wait_reason = lone ? WAIT_NONE : check_memory(admission, job, &forecast);
        if (verdict->wait_reason) {
            if (admission->reservations++ < RESERVATIONS)
                promise_room(admission, job);
            return;
        }
        add_forecast(admission->load, pool, &forecast);
    }
    verdict->order = ORDER_START;
    admission->pools->at[MACHINE_POOL].live_count++;
    admission->pools->at[pool].live_count += pool != MACHINE_POOL;
    admission->free_pids = sub_u64(admission->free_pids, pids_needed(job));
    admission->busy_cpus += 1;
    admission->alone_runs |= (job->flags & JOB_ALONE) != 0;
}

void admission_decide(const struct forecaster *forecaster, struct pools *pools,
                      uint64_t since_eviction_ms, struct policy_verdict *verdicts)
{
    const struct policy_view *view = forecaster->view;
    struct admission admission = {.view = view,
                                  .forecaster = forecaster,
                                  .pools = pools,
                                  .verdicts = verdicts,
                                  .since_eviction_ms = since_eviction_ms,
                                  .free_pids = view->free_pids};
    survey(&admission);
    uint16_t queue[POLICY_MAX_JOBS];
    float key[POLICY_MAX_JOBS];
    size_t count = 0;
    enum wait_reason barrier = WAIT_NONE;
    for (size_t i = 0; i < view->job_count && count < POLICY_MAX_JOBS; i++) {
        const struct policy_job *job = &view->jobs[i];
        if (job_role(job) != ROLE_WAITER)
            continue;
        verdicts[i].wait_reason = barrier ? barrier : WAIT_TURN;
        if (barrier)
            continue;
        bool overdue = sub_u64(view->jobs[view->job_count - 1].ticket, job->ticket) >
                       MAX_PASSES + view->job_count;
        if (job->flags & JOB_ALONE)
            barrier = WAIT_ALONE;
        else if (overdue)
            barrier = WAIT_TURN;
        float k = LONGEST_FIRST > 0.5F && is_tight(&admission, pools_find(pools, job))
                      ? forecast_duration_ms(forecaster, job)
                      : 0;
        size_t at = count++;
        for (; at > 0 && key[at - 1] < k; at--) {
            key[at] = key[at - 1];
            queue[at] = queue[at - 1];
        }
        key[at] = k;
        queue[at] = (uint16_t)i;
    }
    if (count)
        forecast_load(&admission);
    for (size_t i = 0; i < count; i++)
        consider(&admission, queue[i]);
}
