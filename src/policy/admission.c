#include "policy/admission.h"

#include "base/number.h"
#include "policy/pacing.h"

#include <string.h>

/* Memory is tight unless all jobs could exceed their forecast peaks by this factor at once. While
 * it is not tight, every job starts at once and no curve is computed. */
#define SPARE_FACTOR 2.0F

/* Tight memory is still ample if they could do so by this smaller factor. No job then waits for
 * another's memory. */
#define AMPLE_FACTOR 1.25F

/* A build tool needs a moment to show how many jobs it has. So even in ample memory, starts are
 * paced until no job has arrived for this long. */
#define ARRIVAL_MS 25

/* The CPUs count as busy when less than this much of one is free. */
#define IDLE_CPU 0.25F

/* At most this many waiters of a tight budget are forecast in one decision, to bound its cost. */
#define MAX_CANDIDATES 64

/* The process ids that a job needs: its keeper, the driver and the stages. nvcc adds a shell and
 * the host compiler's processes. */
#define JOB_PIDS 4
#define HEAVY_JOB_PIDS 8

/* A job that was evicted beside dormant ones tries again after this, doubled for each restart. */
#define PATIENCE_MS 1000

/* What is forecast to be held under one budget. */
struct schedule {
    uint64_t budget_bytes;
    uint64_t started_family_key; /* of the last job that this decision started */
    uint64_t oldest_ticket;      /* of a job that waits, is live or is dying */
    bool ample;                  /* see AMPLE_FACTOR */
    bool tight;                  /* see SPARE_FACTOR */
    enum wait_reason blocked;    /* why no further job may start */
    struct forecast load;        /* of the live jobs */
};

struct admission {
    const struct policy_view *view;
    const struct forecaster *forecaster;
    struct budgets *budgets;
    struct policy_verdict *verdicts;
    struct policy_state *state;
    uint64_t free_pids;
    size_t measured_count; /* live jobs that have been sampled */
    float measured_cpus;
    bool is_stage_waiting; /* a later one */
    uint64_t last_arrival_ms;
    struct schedule *schedules; /* one for each budget */
};

struct candidate {
    uint32_t index;
    uint32_t duration_ms;
    uint64_t source_bytes;
};

static uint64_t pids_needed(const struct policy_job *job)
{
    return job->flags & JOB_HEAVY_KIND ? HEAVY_JOB_PIDS : JOB_PIDS;
}

/* Jobs get half of the ids that they and the build tool could use. The gate can retry a compiler
 * whose fork was refused, but not make, which may have yet to start the rest of its jobs. */
static uint64_t pids_for_jobs(const struct policy_view *view)
{
    uint64_t count = view->free_pids;
    for (size_t i = 0; i < view->job_count; i++)
        count = sub_u64(count, view->jobs[i].process_count);
    return count / 2;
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
        admission->schedules[MACHINE_BUDGET].blocked = WAIT_ALONE;
}

static void count_jobs(struct admission *admission)
{
    for (size_t i = admission->view->job_count; i-- > 0;) {
        const struct policy_job *job = &admission->view->jobs[i];
        enum job_role role = job_role(job);
        admission->last_arrival_ms = max_u64(admission->last_arrival_ms, job->arrived_ms);
        if (role != ROLE_NONE && role != ROLE_DORMANT) {
            admission->schedules[MACHINE_BUDGET].oldest_ticket = job->ticket;
            admission->schedules[budgets_find(admission->budgets, job)].oldest_ticket = job->ticket;
        }
        admission->is_stage_waiting |= role == ROLE_WAITER && job->flags & JOB_LATER_STAGE;
        if (role == ROLE_LIVE)
            count_live(admission, job);
    }
}

static void measure_budgets(struct admission *admission)
{
    float wanted_bytes[POLICY_MAX_BUDGETS] = {0};
    uint64_t largest_bytes[POLICY_MAX_BUDGETS] = {0};
    for (size_t i = 0; i < admission->view->job_count; i++) {
        const struct policy_job *job = &admission->view->jobs[i];
        if (job_role(job) != ROLE_LIVE && job_role(job) != ROLE_WAITER)
            continue;
        size_t budget = budgets_find(admission->budgets, job);
        uint64_t peak_bytes = admission->verdicts[i].forecast_peak_bytes;
        wanted_bytes[budget] += (float)peak_bytes;
        largest_bytes[budget] = max_u64(largest_bytes[budget], peak_bytes);
    }
    /* The machine comes last. However long a cap's queue is, its jobs take no more from the machine
     * than the cap, or than their largest if that runs alone. */
    for (size_t index = admission->budgets->count; index-- > 0;) {
        const struct budget *budget = &admission->budgets->at[index];
        struct schedule *schedule = &admission->schedules[index];
        schedule->budget_bytes = budget_usable_bytes(budget);
        schedule->ample = wanted_bytes[index] * AMPLE_FACTOR <= (float)schedule->budget_bytes;
        schedule->tight = wanted_bytes[index] * SPARE_FACTOR > (float)schedule->budget_bytes;
        float most_bytes = (float)max_u64(budget->cap_bytes, largest_bytes[index]);
        wanted_bytes[MACHINE_BUDGET] +=
            wanted_bytes[index] < most_bytes ? wanted_bytes[index] : most_bytes;
    }
}

static bool is_tight(const struct admission *admission, const struct policy_job *job)
{
    return admission->schedules[MACHINE_BUDGET].tight ||
           admission->schedules[budgets_find(admission->budgets, job)].tight;
}

static bool is_ample(const struct admission *admission, const struct policy_job *job)
{
    return admission->schedules[MACHINE_BUDGET].ample &&
           admission->schedules[budgets_find(admission->budgets, job)].ample;
}

static void book(struct admission *admission, const struct policy_job *job,
                 const struct forecast *forecast)
{
    size_t budget = budgets_find(admission->budgets, job);
    forecast_add(&admission->schedules[MACHINE_BUDGET].load, forecast);
    if (budget != MACHINE_BUDGET)
        forecast_add(&admission->schedules[budget].load, forecast);
}

static void book_live_jobs(struct admission *admission)
{
    for (size_t i = 0; i < admission->view->job_count; i++) {
        const struct policy_job *job = &admission->view->jobs[i];
        if (job_role(job) != ROLE_LIVE || !is_tight(admission, job))
            continue;
        struct forecast forecast;
        forecast_job(admission->forecaster, job, &forecast);
        book(admission, job, &forecast);
    }
}

/* Whether the budget has no job whose end is worth waiting for. The job then starts whatever its
 * size, as it would with -j1. */
static bool is_lone(const struct admission *admission, size_t index, const struct policy_job *job)
{
    const struct budget *budget = &admission->budgets->at[index];
    if (budget->live_count || budget->dying_count)
        return false;
    uint64_t patience_ms = PATIENCE_MS << min_u64(job->restart_count, MAX_RESTARTS);
    return budget->dormant_bytes <= budget->reserve_bytes || job->restart_count == 0 ||
           admission->view->now_ms - admission->state->evicted_ms >= patience_ms;
}

static bool fits(const struct admission *admission, size_t budget, const struct policy_job *job,
                 const struct forecast *forecast)
{
    const struct schedule *schedule = &admission->schedules[budget];
    return schedule->ample || is_lone(admission, budget, job) ||
           forecast_fits(admission->forecaster, &schedule->load, forecast,
                         &admission->budgets->at[budget]);
}

/* For a job of which nothing is known but its first guess. A task that cannot be restarted needs no
 * such wait, because it counts in full until it has shown that it is small. */
static bool awaits_sibling(const struct admission *admission, size_t budget,
                           const struct policy_job *job)
{
    const struct schedule *schedule = &admission->schedules[budget];
    const struct siblings *siblings = siblings_of(&admission->forecaster->siblings, job);
    uint64_t peak_bytes = admission->verdicts[job - admission->view->jobs].forecast_peak_bytes;
    if (job->recorded.duration_ms || job->restart_count || siblings->family ||
        job_is_unknown_task(job))
        return false;
    return schedule->started_family_key == job->family_key ||
           (siblings->last_started &&
            pacing_awaits_sibling(siblings->last_started, peak_bytes, schedule->budget_bytes));
}

/* Whether the job would start too soon after another. If not, the start is counted. */
static bool is_too_soon(struct admission *admission, const struct policy_job *job,
                        const struct forecast *forecast)
{
    bool have_all_arrived = admission->view->now_ms - admission->last_arrival_ms >= ARRIVAL_MS;
    if (have_all_arrived && is_ample(admission, job))
        return false;
    size_t budget = budgets_find(admission->budgets, job);
    budget = admission->schedules[budget].tight ? budget : MACHINE_BUDGET;
    uint64_t *next_start_ms = &admission->state->trends[budget].next_start_ms;
    if (is_lone(admission, budget, job))
        *next_start_ms = 0;
    else if (awaits_sibling(admission, budget, job))
        return true;
    return !pacing_claim_start(next_start_ms, admission->forecaster, forecast,
                               admission->schedules[budget].budget_bytes);
}

/* Books the job if its forecast fits and its time has come. */
static enum wait_reason claim_memory(struct admission *admission, const struct policy_job *job)
{
    struct forecast forecast;
    forecast_job(admission->forecaster, job, &forecast);
    size_t budget = budgets_find(admission->budgets, job);
    if (budget != MACHINE_BUDGET && !fits(admission, budget, job, &forecast))
        return WAIT_CAP;
    if (!fits(admission, MACHINE_BUDGET, job, &forecast))
        return WAIT_MEMORY;
    if (is_too_soon(admission, job, &forecast))
        return WAIT_TURN;
    book(admission, job, &forecast);
    return WAIT_NONE;
}

/* A job that is too young to be measured is taken to be like the others, or to use a whole CPU. */
static bool are_cpus_busy(const struct admission *admission)
{
    float count = (float)admission->measured_count;
    float cpus_each = count > 0 ? admission->measured_cpus / count : 1;
    return cpus_each * (float)admission->budgets->at[MACHINE_BUDGET].live_count >
           (float)admission->view->cpus - IDLE_CPU;
}

/* Every reason to wait that needs no forecast. */
static enum wait_reason check_rules(const struct admission *admission, const struct policy_job *job)
{
    size_t budget = budgets_find(admission->budgets, job);
    if (admission->schedules[MACHINE_BUDGET].blocked)
        return admission->schedules[MACHINE_BUDGET].blocked;
    if (admission->schedules[budget].blocked)
        return admission->schedules[budget].blocked;
    enum wait_reason no_room = budget == MACHINE_BUDGET ? WAIT_MEMORY : WAIT_CAP;
    bool restarted_often = job->restart_count >= MAX_RESTARTS && !(job->flags & JOB_ALONE);
    if (restarted_often && job->ticket != admission->schedules[budget].oldest_ticket)
        return no_room;
    if (is_lone(admission, MACHINE_BUDGET, job))
        return WAIT_NONE;
    if (job->flags & JOB_ALONE)
        return WAIT_ALONE;
    if (admission->free_pids < pids_needed(job))
        return WAIT_PIDS;
    if (is_lone(admission, budget, job))
        return WAIT_NONE;
    if (restarted_often && job->ticket != admission->schedules[MACHINE_BUDGET].oldest_ticket)
        return no_room;
    /* With the CPUs busy, another job gains nothing, and a guess about it may be far too low. */
    bool is_risky =
        job->recorded.duration_ms ? !is_ample(admission, job) : is_tight(admission, job);
    return is_risky && are_cpus_busy(admission) ? WAIT_CPU : WAIT_NONE;
}

static enum wait_reason consider(struct admission *admission, size_t index)
{
    const struct policy_job *job = &admission->view->jobs[index];
    enum wait_reason reason = check_rules(admission, job);
    if (reason == WAIT_NONE && is_tight(admission, job))
        reason = claim_memory(admission, job);
    admission->verdicts[index].wait_reason = reason;
    if (reason == WAIT_NONE) {
        size_t budget = budgets_find(admission->budgets, job);
        admission->verdicts[index].order = ORDER_START;
        admission->budgets->at[MACHINE_BUDGET].live_count++;
        admission->budgets->at[budget].live_count += budget != MACHINE_BUDGET;
        admission->schedules[MACHINE_BUDGET].started_family_key = job->family_key;
        admission->schedules[budget].started_family_key = job->family_key;
        count_live(admission, job);
    }
    return reason;
}

static bool is_urgent(const struct policy_view *view, const struct policy_job *job)
{
    uint64_t later_count = sub_u64(view->jobs[view->job_count - 1].ticket, job->ticket);
    return job->flags & JOB_ALONE || later_count >= MAX_PASSES + view->job_count;
}

/* Preprocessors are small and would pass every waiting stage. All the sources would then be begun,
 * and their temporary files, which may be on tmpfs, would pile up. */
static bool yields_to_stages(const struct admission *admission, size_t index)
{
    const struct policy_job *job = &admission->view->jobs[index];
    bool yields =
        job->flags & JOB_FIRST_STAGE && admission->is_stage_waiting && is_tight(admission, job);
    if (yields)
        admission->verdicts[index].wait_reason = WAIT_TURN;
    return yields;
}

/* No job may pass an urgent one. So none starves, however wrong the forecasts are. */
static void admit_urgent(struct admission *admission)
{
    for (size_t i = 0; i < admission->view->job_count; i++) {
        const struct policy_job *job = &admission->view->jobs[i];
        if (job_role(job) != ROLE_WAITER || !is_urgent(admission->view, job) ||
            yields_to_stages(admission, i))
            continue;
        enum wait_reason reason = consider(admission, i);
        size_t budget = budgets_find(admission->budgets, job);
        if (reason == WAIT_ALONE || reason == WAIT_MEMORY || reason == WAIT_PIDS)
            budget = MACHINE_BUDGET;
        if (reason && !admission->schedules[budget].blocked)
            admission->schedules[budget].blocked = reason == WAIT_ALONE ? WAIT_ALONE : WAIT_TURN;
    }
}

/* Among jobs that are not yet told apart, a larger source is likely to take longer. */
static bool is_longer(const struct candidate *a, const struct candidate *b)
{
    return a->duration_ms != b->duration_ms ? a->duration_ms > b->duration_ms
                                            : a->source_bytes > b->source_bytes;
}

static void insert_longest_first(struct candidate *candidates, size_t count, struct candidate added)
{
    for (; count > 0 && is_longer(&added, &candidates[count - 1]); count--)
        candidates[count] = candidates[count - 1];
    candidates[count] = added;
}

/* Where memory is tight the longest jobs go first, so that the build does not end with one long job
 * running alone. */
static void admit_others(struct admission *admission)
{
    struct candidate candidates[admission->budgets->count * MAX_CANDIDATES];
    size_t count = 0;
    size_t counts[POLICY_MAX_BUDGETS] = {0};
    for (uint32_t i = 0; i < admission->view->job_count; i++) {
        const struct policy_job *job = &admission->view->jobs[i];
        if (job_role(job) != ROLE_WAITER || is_urgent(admission->view, job) ||
            yields_to_stages(admission, i))
            continue;
        struct candidate candidate = {i, forecast_duration_ms(admission->forecaster, job),
                                      job->source_bytes};
        if (!is_tight(admission, job))
            consider(admission, i);
        else if (counts[budgets_find(admission->budgets, job)]++ < MAX_CANDIDATES)
            insert_longest_first(candidates, count++, candidate);
        else
            admission->verdicts[i].wait_reason = WAIT_TURN;
    }
    for (size_t i = 0; i < count; i++)
        consider(admission, candidates[i].index);
}

void admission_decide(const struct forecaster *forecaster, struct budgets *budgets,
                      struct policy_state *state, struct policy_verdict *verdicts)
{
    if (budgets->at[MACHINE_BUDGET].waiter_count == 0)
        return;
    struct schedule schedules[budgets->count];
    memset(schedules, 0, sizeof schedules);
    struct admission admission = {
        .view = forecaster->view,
        .forecaster = forecaster,
        .budgets = budgets,
        .verdicts = verdicts,
        .state = state,
        .free_pids = pids_for_jobs(forecaster->view),
        .schedules = schedules,
    };
    count_jobs(&admission);
    measure_budgets(&admission);
    book_live_jobs(&admission);
    admit_urgent(&admission);
    admit_others(&admission);
}
