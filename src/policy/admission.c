#include "policy/admission.h"

#include "base/number.h"
#include "policy/pacing.h"
#include "policy/tuning.h"

#include <string.h>

/* What is forecast to be held under one budget. */
struct schedule {
    uint64_t budget_bytes;
    uint64_t peaks_bytes;        /* the sum of the live jobs' forecast peaks */
    uint64_t started_family_key; /* of the last job that this decision started */
    uint64_t oldest_ticket;      /* of a job that waits, is live or is dying */
    bool ample;                  /* see AMPLE_FACTOR */
    bool tight;                  /* see SPARE_FACTOR */
    enum wait_reason blocked;    /* why no further job may start */
    struct forecast load;        /* of the live jobs */
    struct forecast booked;      /* of those, and of waiters that were promised room later */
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
    size_t refusal_count;
    bool is_stage_waiting; /* a later one */
    uint64_t last_arrival_ms;
    bool all_fit;               /* see would_all_fit */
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
    uint64_t peak_bytes = admission->verdicts[job - admission->view->jobs].forecast_peak_bytes;
    struct schedule *machine = &admission->schedules[MACHINE_BUDGET];
    struct schedule *own = &admission->schedules[budgets_find(admission->budgets, job)];
    machine->peaks_bytes = add_u64(machine->peaks_bytes, peak_bytes);
    if (own != machine)
        own->peaks_bytes = add_u64(own->peaks_bytes, peak_bytes);
    if (job->speed_permille) {
        admission->measured_count++;
        admission->measured_cpus += (float)job->cpu_permille / 1000;
    }
    admission->free_pids =
        sub_u64(admission->free_pids, sub_u64(pids_needed(job), job->process_count));
    if (job->flags & JOB_ALONE)
        machine->blocked = WAIT_ALONE;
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

static void book_in(struct schedule *schedule, const struct forecast *forecast, bool live)
{
    forecast_add(&schedule->booked, forecast);
    if (live)
        forecast_add(&schedule->load, forecast);
}

static void book(struct admission *admission, const struct policy_job *job,
                 const struct forecast *forecast, bool live)
{
    size_t budget = budgets_find(admission->budgets, job);
    book_in(&admission->schedules[MACHINE_BUDGET], forecast, live);
    if (budget != MACHINE_BUDGET)
        book_in(&admission->schedules[budget], forecast, live);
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

static enum wait_reason check_budget(const struct admission *admission, size_t budget,
                                     const struct policy_job *job, const struct forecast *forecast)
{
    const struct schedule *schedule = &admission->schedules[budget];
    if (schedule->ample || is_lone(admission, budget, job) ||
        forecast_fits(&schedule->booked, forecast, schedule->budget_bytes))
        return WAIT_NONE;
    if (forecast_fits(&schedule->load, forecast, schedule->budget_bytes))
        return WAIT_TURN;
    return budget == MACHINE_BUDGET ? WAIT_MEMORY : WAIT_CAP;
}

static enum wait_reason check_memory(const struct admission *admission,
                                     const struct policy_job *job, const struct forecast *forecast)
{
    size_t budget = budgets_find(admission->budgets, job);
    enum wait_reason reason = check_budget(admission, budget, job, forecast);
    if (reason || budget == MACHINE_BUDGET)
        return reason;
    return check_budget(admission, MACHINE_BUDGET, job, forecast);
}

/* Books the earliest start at which the job fits. Smaller jobs can then pass it only if they do not
 * delay it. */
static void promise_room(struct admission *admission, const struct policy_job *job)
{
    for (size_t moment = PROMISE_STEP; moment < FORECAST_MOMENTS; moment += PROMISE_STEP) {
        struct forecast forecast;
        forecast_job(admission->forecaster, job, moment, &forecast);
        if (check_memory(admission, job, &forecast) == WAIT_NONE) {
            book(admission, job, &forecast, false);
            return;
        }
    }
}

static bool is_ample(const struct admission *admission, const struct policy_job *job)
{
    return admission->schedules[MACHINE_BUDGET].ample &&
           admission->schedules[budgets_find(admission->budgets, job)].ample;
}

/* For a job of which nothing is known but its prior. A task that cannot be restarted needs no such
 * wait, because it and its siblings count in full until they have shown that they are small. */
static bool awaits_sibling(const struct admission *admission, size_t budget,
                           const struct policy_job *job)
{
    const struct schedule *schedule = &admission->schedules[budget];
    const struct siblings *siblings = siblings_of(&admission->forecaster->siblings, job);
    uint64_t peak_bytes = admission->verdicts[job - admission->view->jobs].forecast_peak_bytes;
    if (job->recorded.duration_ms || job->restart_count || siblings->family ||
        job_is_unrestartable_task(job) || is_lone(admission, budget, job) ||
        (float)add_u64(schedule->peaks_bytes, peak_bytes) <=
            (float)schedule->budget_bytes * FIRST_WAVE_SHARE)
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
    if (awaits_sibling(admission, budget, job))
        return true;
    if (have_all_arrived && admission->all_fit)
        return false;
    return !pacing_claim_start(next_start_ms, admission->forecaster, forecast,
                               admission->schedules[budget].budget_bytes);
}

/* Books the job if its forecast fits and its time has come. */
static enum wait_reason claim_memory(struct admission *admission, const struct policy_job *job)
{
    struct forecast forecast;
    forecast_job(admission->forecaster, job, 0, &forecast);
    enum wait_reason reason = check_memory(admission, job, &forecast);
    if (reason == WAIT_NONE && is_too_soon(admission, job, &forecast))
        reason = WAIT_TURN;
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

/* Gaps between starts make room for the jobs that follow. Near the end of a build, when all that
 * are left fit at once, they would only delay it. */
static bool would_all_fit(const struct admission *admission, const struct candidate *candidates,
                          size_t count)
{
    struct schedule schedules[admission->budgets->count];
    memcpy(schedules, admission->schedules, sizeof schedules);
    struct admission trial = *admission;
    trial.schedules = schedules;
    for (size_t i = 0; i < count; i++) {
        const struct policy_job *job = &admission->view->jobs[candidates[i].index];
        struct forecast forecast;
        forecast_job(admission->forecaster, job, 0, &forecast);
        if (is_lone(&trial, budgets_find(admission->budgets, job), job) ||
            check_memory(&trial, job, &forecast) != WAIT_NONE)
            return false;
        book(&trial, job, &forecast, true);
    }
    return true;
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
    admission->all_fit = would_all_fit(admission, candidates, count);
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
