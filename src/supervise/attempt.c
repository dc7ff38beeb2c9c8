#include "supervise/attempt.h"

#include "base/clock.h"
#include "base/exec.h"
#include "base/libc.h"
#include "base/log.h"
#include "base/message.h"
#include "base/number.h"
#include "probe/pids.h"
#include "supervise/job_files.h"
#include "supervise/oom_score.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* At most. So with memory to spare, a trivial compile ends before it is sampled. */
#define SAMPLES_PER_DECISION 20
/* While a job is being evicted, so that a process that will not stop growing is soon killed. */
#define EVICTION_SAMPLE_MS 5
/* The kernel counts a kill at once, but a victim of several gigabytes takes this long to exit. */
#define VICTIM_EXIT_MS 1000

struct attempt {
    struct gated_job *gated;
    const struct retries *retries;
    const char *obstacle; /* why it cannot be restarted, or NULL */
    enum mishap eviction; /* why we are ending it, or MISHAP_NONE */
    uint64_t next_look_ms;
    uint64_t least_headroom_bytes;
    bool had_company;

    /* The last look of a job that runs alone. */
    bool kills_whole_group;
    uint64_t looked_ms;
    uint64_t looked_headroom_bytes;

    /* Exit statuses do not tell a kill from a compile error: after one, nvcc exits 137 or 255, g++
     * 1, and clang 254 or by a signal. So the kernel's counters are watched. */
    uint64_t first_oom_kills;
    uint64_t last_oom_kills;
    uint64_t first_fork_refusals;
    uint64_t last_kill_ms; /* when that count was last seen to rise, or 0 */
    bool lost_stage_to_kill;
};

static uint64_t count_oom_kills(const struct machine *machine)
{
    return memory_oom_kills(&machine->kernel, &machine->cgroups.memory);
}

static uint64_t count_fork_refusals(const struct machine *machine)
{
    return machine->free_pids == UNKNOWN ? 0
                                         : pids_refusals(&machine->kernel, &machine->cgroups.pids);
}

/* A kill is taken to be this job's if one of its processes ends right after it. */
static void note_kills(struct attempt *attempt, bool lost_process)
{
    uint64_t oom_kills = count_oom_kills(&attempt->gated->machine), now_ms = monotonic_ms();
    if (oom_kills != attempt->last_oom_kills) {
        attempt->last_kill_ms = now_ms;
        /* Nothing else could have been larger, however long the victim now takes to exit. */
        uint64_t limit_bytes = memory_lowest(&attempt->gated->machine.memory)->limit_bytes;
        attempt->lost_stage_to_kill |= attempt->gated->sampler.held_bytes > limit_bytes / 2;
    }
    attempt->last_oom_kills = oom_kills;
    attempt->lost_stage_to_kill |=
        lost_process && attempt->last_kill_ms && now_ms - attempt->last_kill_ms <= VICTIM_EXIT_MS;
}

static enum mishap judge_alone(struct attempt *attempt)
{
    static const enum mishap MISHAPS[] = {
        [LONE_CARRY_ON] = MISHAP_NONE,
        [LONE_GO_LEANER] = MISHAP_OUTGREW,
        [LONE_MAKE_WAY] = MISHAP_MADE_WAY,
        [LONE_SPILL] = MISHAP_TOO_LARGE,
        [LONE_GIVE_UP_SPILL] = MISHAP_SPILL_FAILED,
    };
    const struct machine *machine = &attempt->gated->machine;
    struct lone_view view = gated_job_lone_view(attempt->gated);
    uint64_t now_ms = monotonic_ms();
    view.has_leaner_retry = attempt->retries->leaner_count < attempt->retries->leaner_total;
    view.is_crowded = job_is_crowded(&attempt->gated->registration.entry.job);
    view.can_spill = attempt->retries->spill == SPILL_BEFORE_KILL;
    view.is_spilled = attempt->retries->spill == SPILL_NOW;
    if (!attempt->looked_ms)
        attempt->kills_whole_group =
            memory_kills_whole_group(&machine->kernel, &machine->cgroups.memory);
    view.kills_whole_group = attempt->kills_whole_group;
    view.growth_bytes_per_s =
        mul_u64(sub_u64(attempt->looked_headroom_bytes, view.headroom_bytes), 1000) /
        max_u64(now_ms - attempt->looked_ms, EVICTION_SAMPLE_MS);
    attempt->looked_ms = now_ms;
    attempt->looked_headroom_bytes = view.headroom_bytes;
    attempt->least_headroom_bytes = min_u64(attempt->least_headroom_bytes, view.headroom_bytes);
    attempt->had_company |= view.older_neighbour_count || view.younger_neighbour_count;
    struct lone_verdict verdict = lone_job_decide(&view);
    if (verdict.order == LONE_MAKE_WAY) {
        gated_job_measure_outside(attempt->gated, &view);
        verdict = lone_job_decide(&view);
    }
    attempt->next_look_ms = verdict.next_look_ms;
    return MISHAPS[verdict.order];
}

/* For a job that began as restartable. */
static void steer(struct attempt *attempt, const struct ledger_view *view)
{
    struct gated_job *gated = attempt->gated;
    const struct backend *backend = gated->backend;
    const struct policy_job *job = &gated->registration.entry.job;
    /* A spilled job's heap counts as page cache, so there is less room than there seems. */
    bool is_spilled = gated_job_is_spilled(gated);
    struct attempt_news news = {
        .tree = &gated->sampler.tree,
        .seems_blocked = sampler_seems_blocked(&gated->sampler),
        .asleep_ms = job->idle_ms,
        .may_be_helper = job_may_be_helper(job),
        .may_have_tokens = !is_spilled && job_room_allows_tokens(&view->room, job),
        .may_announce = !is_spilled && job_room_allows_announcing(&view->room, job),
    };
    const char *obstacle = backend->update(backend->self, &news);
    if (attempt->obstacle)
        return;
    bool is_cancelled = !attempt->eviction && gated_job_is_cancelled(gated);
    attempt->obstacle = is_cancelled ? "it has been sent a signal" : obstacle;
    if (attempt->eviction) {
        attempt->next_look_ms = EVICTION_SAMPLE_MS;
        return;
    }
    if (!attempt->obstacle && gated->registration.state == JOB_DYING)
        attempt->eviction = MISHAP_EVICTED;
    else if (!attempt->obstacle && is_spilled && gated->spill.is_thrashing)
        attempt->eviction = MISHAP_SPILL_FAILED;
    else if (!attempt->obstacle && !view->room.other_running_count)
        attempt->eviction = judge_alone(attempt);
    if (attempt->eviction) {
        attempt->obstacle = backend->evict(backend->self, &gated->sampler.tree);
        attempt->next_look_ms = EVICTION_SAMPLE_MS;
    }
    if (attempt->obstacle) {
        attempt->eviction = MISHAP_NONE;
        registration_forbid_eviction(&gated->registration);
        oom_score_restore_tree(news.tree);
        log_line("%s: can no longer be restarted, because %s", gated->job->file, attempt->obstacle);
    }
}

/* It is stopped again at each sample, since a shell's fg continues it. */
static void set_suspended(struct gated_job *gated, bool is_suspended)
{
    const struct backend *backend = gated->backend;
    if (!backend->suspend || (!is_suspended && !gated->sampler.is_suspended))
        return;
    backend->suspend(&gated->sampler.tree, is_suspended);
    gated->sampler.is_suspended = is_suspended;
}

static void follow(struct attempt *attempt, struct attempt_end *end)
{
    struct gated_job *gated = attempt->gated;
    const struct backend *backend = gated->backend;
    struct ledger_view view = registration_view(&gated->registration);
    for (;;) {
        uint64_t sample_ms =
            max_u64(view.interval_ms / SAMPLES_PER_DECISION, sampler_patience_ms(&gated->sampler));
        if (gated_job_is_spilled(gated))
            sample_ms = min_u64(sample_ms, SPILL_LOOK_MS);
        if (backend->wait(backend->self, &gated->registration,
                          min_u64(sample_ms, attempt->next_look_ms), end))
            break;
        gated_job_sample(gated);
        view = registration_view(&gated->registration);
        attempt->next_look_ms = UNKNOWN;
        attempt->least_headroom_bytes =
            min_u64(attempt->least_headroom_bytes, view.room.headroom_bytes);
        attempt->had_company |= view.room.other_running_count > 0;
        if (gated->job->handling == HANDLING_RESTART)
            steer(attempt, &view);
        set_suspended(gated,
                      view.must_suspend && !attempt->eviction && !gated_job_is_cancelled(gated));
        if (attempt->eviction)
            continue;
        note_kills(attempt, gated->sampler.lost_member);
        gated_job_journal_growth(gated);
    }
    set_suspended(gated, false);
    /* If it ended before the eviction reached it, its own result counts. */
    if (!end->was_evicted)
        attempt->eviction = MISHAP_NONE;
}

static enum mishap explain_failure(struct attempt *attempt, const struct lone_view *view,
                                   const struct attempt_end *end)
{
    const struct gated_job *gated = attempt->gated;
    uint64_t peak_bytes = curve_peak_bytes(&gated->attempt.curve);
    bool was_large = job_room_is_likely_victim(view->limit_bytes, peak_bytes);
    note_kills(attempt, true);
    bool saw_kill = attempt->last_oom_kills != attempt->first_oom_kills;
    bool died_of_kill =
        end->wait_status >= 0 && exit_status_of(end->wait_status) == STATUS_SIGNAL_BASE + SIGKILL;
    bool lost_stage = attempt->lost_stage_to_kill || end->evidence == EVIDENCE_MEMORY;
    if (saw_kill && (died_of_kill || (lost_stage && was_large)))
        return MISHAP_KERNEL_KILL;
    if (count_fork_refusals(&gated->machine) != attempt->first_fork_refusals)
        return MISHAP_NO_PIDS;
    uint64_t least_bytes =
        min_u64(attempt->least_headroom_bytes, sub_u64(view->headroom_bytes, peak_bytes));
    bool was_short = saw_kill || ((attempt->had_company || was_large) &&
                                  job_room_was_short(view->limit_bytes, least_bytes));
    switch (end->evidence) {
    case EVIDENCE_NO_SPACE:
        return MISHAP_NO_SPACE;
    case EVIDENCE_MEMORY:
        return was_short ? MISHAP_LOW_MEMORY : MISHAP_NONE;
    case EVIDENCE_ERROR:
        return MISHAP_NONE;
    default:
        if (attempt->had_company && job_files_may_have_filled_disk())
            return MISHAP_NO_SPACE;
        /* Killers choose large processes, but strict overcommit refuses any. */
        return was_short && (was_large || saw_kill || gated->machine.memory.commit.source)
                   ? MISHAP_UNEXPLAINED
                   : MISHAP_NONE;
    }
}

static struct attempt_outcome conclude(struct attempt *attempt, const struct attempt_end *end)
{
    struct gated_job *gated = attempt->gated;
    const struct backend *backend = gated->backend;
    if (gated_job_is_cancelled(gated) && !attempt->eviction)
        return (struct attempt_outcome){.mishap = MISHAP_NONE};
    if (attempt->eviction || (end->wait_status == 0 && !end->start_error))
        return (struct attempt_outcome){.mishap = attempt->eviction};
    struct lone_view view = gated_job_lone_view(gated);
    struct attempt_outcome outcome = {
        .mishap = end->start_error ? MISHAP_NO_PIDS : explain_failure(attempt, &view, end),
        .others_run = registration_view(&gated->registration).room.other_running_count > 0,
    };
    if (outcome.mishap == MISHAP_KERNEL_KILL) {
        registration_count_kernel_kill(&gated->registration);
        gated->kernel_kill_count++;
        gated_job_measure_outside(gated, &view);
        outcome.should_wait = lone_job_should_wait(&view);
    }
    if (outcome.mishap && !attempt->obstacle && !end->start_error)
        attempt->obstacle = backend->check_restart(backend->self);
    if (outcome.mishap && attempt->obstacle)
        log_line("%s: is not run again, because %s", gated->job->file, attempt->obstacle);
    outcome.can_restart = !attempt->obstacle;
    return outcome;
}

/* Recasts the outcome of a spilled attempt that has not succeeded. */
static void judge_spilled(struct attempt *attempt, struct attempt_outcome *outcome,
                          struct attempt_end *end)
{
    struct gated_job *gated = attempt->gated;
    const struct backend *backend = gated->backend;
    bool is_damaged = spill_check_damage(&gated->spill);
    if (is_damaged && end->wait_status == 0)
        end->wait_status = W_EXITCODE(EXIT_FAILURE, 0);
    if (gated_job_is_cancelled(gated) || end->start_error ||
        (attempt->eviction ? attempt->eviction != MISHAP_SPILL_FAILED : end->wait_status == 0))
        return;
    bool has_spill_failed = is_damaged || attempt->eviction ||
                            outcome->mishap == MISHAP_KERNEL_KILL ||
                            !gated->spill.control->was_loaded;
    struct lone_view view = gated_job_lone_view(gated);
    uint64_t file_bytes = gated->sampler.largest_file_bytes;
    /* A failure without a word is tried in memory only if that would not end in a kill. */
    bool is_own_error =
        end->evidence == EVIDENCE_ERROR ||
        (end->evidence == EVIDENCE_NONE && file_bytes > view.headroom_bytes / 4 * 3);
    if (!has_spill_failed && is_own_error) {
        outcome->mishap = MISHAP_NONE;
        return;
    }
    if (has_spill_failed)
        spill_note_failure(&gated->spill);
    if (attempt->eviction) /* the signal was ours, and would look like the user's to make */
        end->wait_status = W_EXITCODE(EXIT_FAILURE, 0);
    *outcome = (struct attempt_outcome){
        .mishap = has_spill_failed ? MISHAP_SPILL_FAILED : MISHAP_FAILED_SPILLED,
        .can_restart =
            attempt->eviction || (!attempt->obstacle && !backend->check_restart(backend->self)),
        .cannot_fit =
            lone_job_cannot_fit(&view, curve_peak_bytes(&gated->attempt.curve), file_bytes),
    };
}

struct attempt_outcome attempt_run(struct gated_job *gated, const struct retries *retries,
                                   struct attempt_end *end)
{
    const struct backend *backend = gated->backend;
    const struct machine *machine = &gated->machine;
    bool is_restartable = gated->job->handling == HANDLING_RESTART;
    bool is_spilled = gated_job_is_spilled(gated);
    struct ledger_view view = registration_view(&gated->registration);
    struct attempt attempt = {
        .gated = gated,
        .retries = retries,
        .obstacle = is_restartable ? NULL : gated->job->reason,
        .next_look_ms = UNKNOWN,
        .least_headroom_bytes = UNKNOWN,
        .had_company = view.room.other_running_count > 0,
        .first_oom_kills = count_oom_kills(machine),
        .first_fork_refusals = count_fork_refusals(machine),
    };
    attempt.last_oom_kills = attempt.first_oom_kills;
    struct attempt_setup setup = {
        .is_restartable = is_restartable,
        .raises_oom_score = is_restartable && oom_score_is_worth_raising(machine),
        .may_have_tokens =
            !is_spilled && job_room_allows_tokens(&view.room, &gated->registration.entry.job),
        .leaner_count = retries->leaner_count,
        .journal = &gated->journal,
        .spill = is_spilled ? &gated->spill : NULL,
    };
    registration_note_start(&gated->registration);
    pid_t root = backend->start(backend->self, &setup);
    if (root < 0) {
        *end = (struct attempt_end){.start_error = -root};
    } else {
        gated_job_begin_attempt(gated, root);
        follow(&attempt, end);
        gated_job_end_attempt(gated, end);
    }
    struct attempt_outcome outcome = conclude(&attempt, end);
    if (is_spilled)
        judge_spilled(&attempt, &outcome, end);
    return outcome;
}
