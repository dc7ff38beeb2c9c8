#include "policy/admission.h"

#include "base/number.h"

/* Forecasts fill only this much of the budget, so that a small error evicts nobody. */
static const float BUDGET_SHARE = 0.98F;

/* Memory is to spare while every job could exceed its forecast peak by this factor at once. */
static const float SPARE_FACTOR = 1.25F;

/* The CPUs are busy when less than this much of one is free. */
static const float IDLE_CPU = 0.25F;

/* How many waiters of a tight pool are forecast in one decision, which bounds its cost. */
#define MAX_CANDIDATES 64

/* A job that was evicted beside dormant ones tries again after this, doubled for each restart. */
#define PATIENCE_MS 1000

/* The keeper, the driver and its stages. nvcc adds a shell and the host compiler's own. */
#define JOB_PIDS 4
#define HEAVY_JOB_PIDS 8

/* The future of one pool. */
struct outlook {
    uint64_t budget_bytes;
    bool tight;               /* memory is not to spare */
    enum wait_reason barrier; /* why no further job may start */
    struct forecast load;     /* of the live jobs */
    struct forecast booked;   /* of those, and of waiters that were promised room later */
};

struct admission {
    const struct policy_view *view;
    const struct forecaster *forecaster;
    struct pools *pools;
    struct policy_verdict *verdicts;
    uint64_t since_eviction_ms;
    uint64_t free_pids;
    size_t measured_count; /* live jobs that have been sampled */
    float measured_cpus;
    size_t refusal_count;
    uint64_t oldest_ticket; /* of a job that is live or waits */
    struct outlook outlooks[POLICY_MAX_POOLS];
};

struct candidate {
    uint32_t index;
    uint32_t duration_ms;
};

static uint64_t pids_needed(const struct policy_job *job)
{
    return job->flags & JOB_HEAVY_KIND ? HEAVY_JOB_PIDS : JOB_PIDS;
}

static void count_live(struct admission *admission, const struct policy_job *job)
{
    if (job->speed_permille) {
        admission->measured_count++;
        admission->measured_cpus += (float)job->cpu_permille / 1000;
    }
    admission->free_pids =
        sub_u64(admission->free_pids, sub_u64(pids_needed(job), job->process_count));
    if (job->flags & JOB_ALONE)
        admission->outlooks[MACHINE_POOL].barrier = WAIT_ALONE;
}

static void survey_live_jobs(struct admission *admission)
{
    for (size_t i = 0; i < admission->view->job_count; i++) {
        const struct policy_job *job = &admission->view->jobs[i];
        enum job_role role = job_role(job);
        if (role == ROLE_LIVE || role == ROLE_WAITER)
            admission->oldest_ticket = min_u64(admission->oldest_ticket, job->ticket);
        if (role == ROLE_LIVE)
            count_live(admission, job);
    }
}

static void survey_pools(struct admission *admission)
{
    uint64_t sum_bytes[POLICY_MAX_POOLS] = {0};
    uint64_t largest_bytes[POLICY_MAX_POOLS] = {0};
    for (size_t i = 0; i < admission->view->job_count; i++) {
        const struct policy_job *job = &admission->view->jobs[i];
        if (job_role(job) != ROLE_LIVE && job_role(job) != ROLE_WAITER)
            continue;
        size_t pool = pools_find(admission->pools, job);
        uint64_t peak_bytes = admission->verdicts[i].forecast_peak_bytes;
        sum_bytes[pool] = add_u64(sum_bytes[pool], peak_bytes);
        largest_bytes[pool] = max_u64(largest_bytes[pool], peak_bytes);
    }
    /* The machine comes last. However long a cap's queue, it takes the cap, or one job alone. */
    for (size_t index = admission->pools->count; index-- > 0;) {
        const struct pool *pool = &admission->pools->at[index];
        struct outlook *outlook = &admission->outlooks[index];
        outlook->budget_bytes = (uint64_t)((float)pool_budget_bytes(pool) * BUDGET_SHARE);
        outlook->tight = (float)sum_bytes[index] * SPARE_FACTOR > (float)outlook->budget_bytes;
        uint64_t taken_bytes =
            min_u64(sum_bytes[index], max_u64(pool->cap_bytes, largest_bytes[index]));
        sum_bytes[MACHINE_POOL] = add_u64(sum_bytes[MACHINE_POOL], taken_bytes);
    }
}

static bool is_tight(const struct admission *admission, const struct policy_job *job)
{
    return admission->outlooks[MACHINE_POOL].tight ||
           admission->outlooks[pools_find(admission->pools, job)].tight;
}

static void book_in(struct outlook *outlook, const struct forecast *forecast, bool live)
{
    forecast_add(&outlook->booked, forecast);
    if (live)
        forecast_add(&outlook->load, forecast);
}

static void book(struct admission *admission, const struct policy_job *job,
                 const struct forecast *forecast, bool live)
{
    size_t pool = pools_find(admission->pools, job);
    book_in(&admission->outlooks[MACHINE_POOL], forecast, live);
    if (pool != MACHINE_POOL)
        book_in(&admission->outlooks[pool], forecast, live);
}

static void book_live_jobs(struct admission *admission)
{
    for (size_t i = 0; i < admission->view->job_count; i++) {
        const struct policy_job *job = &admission->view->jobs[i];
        if (job_role(job) != ROLE_LIVE || !is_tight(admission, job))
            continue;
        struct forecast forecast;
        forecast_job(admission->forecaster, job, 0, &forecast);
        book(admission, job, &forecast, true);
    }
}

/* Whether the pool has nothing that the job could wait for, so that it runs whatever its size. */
static bool is_lone(const struct admission *admission, size_t index, const struct policy_job *job)
{
    const struct pool *pool = &admission->pools->at[index];
    if (pool->live_count || pool->dying_count)
        return false;
    uint64_t patience_ms = PATIENCE_MS << min_u64(job->restart_count, ADMISSION_MAX_RESTARTS);
    return pool->dormant_bytes <= pool->reserve_bytes || job->restart_count == 0 ||
           admission->since_eviction_ms >= patience_ms;
}

static enum wait_reason check_pool(const struct admission *admission, size_t pool,
                                   const struct policy_job *job, const struct forecast *forecast)
{
    const struct outlook *outlook = &admission->outlooks[pool];
    if (!outlook->tight || is_lone(admission, pool, job) ||
        forecast_fits(&outlook->booked, forecast, outlook->budget_bytes))
        return WAIT_NONE;
    if (forecast_fits(&outlook->load, forecast, outlook->budget_bytes))
        return WAIT_TURN;
    return pool == MACHINE_POOL ? WAIT_MEMORY : WAIT_CAP;
}

static enum wait_reason check_memory(const struct admission *admission,
                                     const struct policy_job *job, const struct forecast *forecast)
{
    size_t pool = pools_find(admission->pools, job);
    enum wait_reason reason = check_pool(admission, pool, job, forecast);
    if (reason || pool == MACHINE_POOL)
        return reason;
    return check_pool(admission, MACHINE_POOL, job, forecast);
}

/* Keeps the earliest room for the job, so that smaller ones pass it only if they do not delay it.
 */
static void promise_room(struct admission *admission, const struct policy_job *job)
{
    for (size_t moment = 4; moment < FORECAST_MOMENTS; moment += 4) {
        struct forecast forecast;
        forecast_job(admission->forecaster, job, moment, &forecast);
        if (check_memory(admission, job, &forecast) == WAIT_NONE) {
            book(admission, job, &forecast, false);
            return;
        }
    }
}

/* Books the job if its forecast fits. */
static enum wait_reason claim_memory(struct admission *admission, const struct policy_job *job)
{
    struct forecast forecast;
    forecast_job(admission->forecaster, job, 0, &forecast);
    enum wait_reason reason = check_memory(admission, job, &forecast);
    if (reason == WAIT_NONE)
        book(admission, job, &forecast, true);
    else if (admission->refusal_count++ == 0)
        promise_room(admission, job);
    return reason;
}

/* A job that is too young to be measured is taken to be like the others, or to use a whole CPU. */
static bool are_cpus_busy(const struct admission *admission)
{
    float count = (float)admission->measured_count;
    float cpus_each = count > 0 ? admission->measured_cpus / count : 1;
    return cpus_each * (float)admission->pools->at[MACHINE_POOL].live_count >
           (float)admission->view->cpus - IDLE_CPU;
}

/* Every reason to wait that needs no forecast. */
static enum wait_reason check_rules(const struct admission *admission, const struct policy_job *job)
{
    size_t pool = pools_find(admission->pools, job);
    if (admission->outlooks[MACHINE_POOL].barrier)
        return admission->outlooks[MACHINE_POOL].barrier;
    if (admission->outlooks[pool].barrier)
        return admission->outlooks[pool].barrier;
    if (is_lone(admission, MACHINE_POOL, job))
        return WAIT_NONE;
    if (job->flags & JOB_ALONE)
        return WAIT_ALONE;
    if (admission->free_pids < pids_needed(job))
        return WAIT_PIDS;
    if (is_lone(admission, pool, job))
        return WAIT_NONE;
    if (job->restart_count >= ADMISSION_MAX_RESTARTS && job->ticket != admission->oldest_ticket)
        return pool == MACHINE_POOL ? WAIT_MEMORY : WAIT_CAP;
    return is_tight(admission, job) && are_cpus_busy(admission) ? WAIT_CPU : WAIT_NONE;
}

static enum wait_reason consider(struct admission *admission, size_t index)
{
    const struct policy_job *job = &admission->view->jobs[index];
    enum wait_reason reason = check_rules(admission, job);
    if (reason == WAIT_NONE && is_tight(admission, job))
        reason = claim_memory(admission, job);
    admission->verdicts[index].wait_reason = reason;
    if (reason == WAIT_NONE) {
        size_t pool = pools_find(admission->pools, job);
        admission->verdicts[index].order = ORDER_START;
        admission->pools->at[MACHINE_POOL].live_count++;
        admission->pools->at[pool].live_count += pool != MACHINE_POOL;
        count_live(admission, job);
    }
    return reason;
}

static bool is_urgent(const struct policy_view *view, const struct policy_job *job)
{
    uint64_t later_count = sub_u64(view->jobs[view->job_count - 1].ticket, job->ticket);
    return job->flags & JOB_ALONE || later_count >= ADMISSION_MAX_PASSES + view->job_count;
}

/* Nothing passes these, which is why nobody starves however wrong the forecasts are. */
static void admit_urgent(struct admission *admission)
{
    for (size_t i = 0; i < admission->view->job_count; i++) {
        const struct policy_job *job = &admission->view->jobs[i];
        if (job_role(job) != ROLE_WAITER || !is_urgent(admission->view, job))
            continue;
        enum wait_reason reason = consider(admission, i);
        size_t pool = pools_find(admission->pools, job);
        if (reason == WAIT_ALONE || reason == WAIT_MEMORY || reason == WAIT_PIDS)
            pool = MACHINE_POOL;
        if (reason && !admission->outlooks[pool].barrier)
            admission->outlooks[pool].barrier = reason == WAIT_ALONE ? WAIT_ALONE : WAIT_TURN;
    }
}

static void insert_longest_first(struct candidate *candidates, size_t count, struct candidate added)
{
    for (; count > 0 && candidates[count - 1].duration_ms < added.duration_ms; count--)
        candidates[count] = candidates[count - 1];
    candidates[count] = added;
}

/* Where memory is tight the longest jobs go first, so that the build does not end on one alone. */
static void admit_others(struct admission *admission)
{
    struct candidate candidates[POLICY_MAX_POOLS * MAX_CANDIDATES];
    size_t count = 0;
    size_t counts[POLICY_MAX_POOLS] = {0};
    for (uint32_t i = 0; i < admission->view->job_count; i++) {
        const struct policy_job *job = &admission->view->jobs[i];
        if (job_role(job) != ROLE_WAITER || is_urgent(admission->view, job))
            continue;
        struct candidate candidate = {i, forecast_duration_ms(admission->forecaster, job)};
        if (!is_tight(admission, job))
            consider(admission, i);
        else if (counts[pools_find(admission->pools, job)]++ < MAX_CANDIDATES)
            insert_longest_first(candidates, count++, candidate);
        else
            admission->verdicts[i].wait_reason = WAIT_TURN;
    }
    for (size_t i = 0; i < count; i++)
        consider(admission, candidates[i].index);
}

void admission_decide(const struct forecaster *forecaster, struct pools *pools,
                      uint64_t since_eviction_ms, struct policy_verdict *verdicts)
{
    if (pools->at[MACHINE_POOL].waiter_count == 0)
        return;
    struct admission admission = {
        .view = forecaster->view,
        .forecaster = forecaster,
        .pools = pools,
        .verdicts = verdicts,
        .since_eviction_ms = since_eviction_ms,
        .free_pids = forecaster->view->free_pids,
        .oldest_ticket = UNKNOWN,
    };
    survey_live_jobs(&admission);
    survey_pools(&admission);
    book_live_jobs(&admission);
    admit_urgent(&admission);
    admit_others(&admission);
}
