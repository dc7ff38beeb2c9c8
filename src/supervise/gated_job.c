#include "supervise/gated_job.h"

#include "base/build_facts.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/libc.h"
#include "base/log.h"
#include "base/number.h"
#include "ledger/families.h"
#include "plan/limit.h"
#include "probe/holders.h"
#include "store/history.h"
#include "supervise/build_notes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define FULL_LEDGER_RETRY_MS 1000
#define LONG_WAIT_MS 5000
/* The journal hears of a running job when it has grown by a quarter, from 2% of the limit up. */
#define PROGRESS_GROWTH_DIVISOR 4
#define PROGRESS_LIMIT_DIVISOR 50
/* With fewer process ids than this left, they are better spent on compilers. */
#define PROGRESS_MIN_FREE_PIDS 32
/* A cache that ends sooner, or starts no compiler, has had a hit. */
#define CACHE_MISS_MIN_MS 500
#define CACHE_MISS_MIN_PROCESSES 3

static void copy_tail(char *field, size_t field_bytes, const char *text)
{
    size_t length = strlen(text);
    snprintf(field, field_bytes, "%s", text + sub_u64(length, field_bytes - 1));
}

static bool recall_job(const struct gated_job *gated, struct job_keys keys, struct job_keys former,
                       struct curve *curve)
{
    former.family = keys.family; /* what is learned about a family is stored under that */
    return history_load_job(gated->state_dir, &keys, curve) ||
           (gated->job->former_keys.exact && history_load_job(gated->state_dir, &former, curve));
}

static uint64_t pipe_inode(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) ? status.st_ino : 0;
}

static void describe(struct gated_job *gated, const struct settings *settings)
{
    const struct job *job = gated->job;
    struct memory_bound stated = limit_stated(&gated->machine, settings, environ);
    const struct memory_bound *lowest = memory_lowest(&gated->machine.memory);
    if (stated.limit_bytes < lowest->limit_bytes)
        lowest = &stated;
    struct ledger_entry *entry = &gated->registration.entry;
    entry->job = (struct policy_job){
        .flags = (job->handling == HANDLING_RESTART ? JOB_RESTARTABLE : 0) |
                 (job->is_task ? JOB_TASK : 0) |
                 (job->hints.stage == STAGE_FIRST ? JOB_FIRST_STAGE : 0) |
                 (job->hints.stage == STAGE_LATER ? JOB_LATER_STAGE : 0) |
                 (job->hints.weight == WEIGHT_HEAVY ? JOB_HEAVY_KIND : 0) |
                 (job->hints.weight == WEIGHT_LIGHT ? JOB_LIGHT_KIND : 0),
        .source_bytes = job->hints.source_bytes,
        .parallel_count = job->hints.parallel_count,
        .architecture_count = job->hints.architecture_count,
        .family_key = job->keys.family,
        .compiler_key = job->keys.compiler,
        .job_memory_bytes = settings->job_memory_bytes,
        .reserve_bytes = reserve_bytes(&settings->reserve, lowest->limit_bytes),
        .cap_bytes = stated.limit_bytes,
        .cap_key = limit_stated_key(environ),
        .arrived_ms = monotonic_ms(),
        .input_pipe = pipe_inode(STDIN_FILENO),
        .output_pipe = pipe_inode(STDOUT_FILENO),
    };
    recall_job(gated, job->keys, job->former_keys, &entry->job.recorded);
    copy_tail(entry->compiler, sizeof entry->compiler, job->compiler);
    copy_tail(entry->file, sizeof entry->file, job->stage ? job->source : job->file);
    copy_tail(entry->stage, sizeof entry->stage, job->stage ? job->stage : "");

    gated->resolved_path = settings->compilers && job->path ? realpath(job->path, NULL) : NULL;
    gated->journal = (struct journal){
        .state_dir = gated->state_dir,
        .compiler = job->compiler,
        .program = gated->resolved_path ? text_basename(gated->resolved_path) : NULL,
        .file = job->stage ? job->source : job->file,
        .stage = job->stage,
        .limit_bytes = lowest->limit_bytes,
        .source = memory_source_name(lowest->source),
        .used_bytes = sub_u64(lowest->limit_bytes, lowest->headroom_bytes),
        .cpus = limit_cpus(&gated->machine, settings, environ),
        .is_restartable = job->handling == HANDLING_RESTART,
    };
    snprintf(gated->journal.job_id, sizeof gated->journal.job_id, "%" PRIx64 "-%x", epoch_ms(),
             (unsigned)getpid());
}

static void join_build(struct gated_job *gated)
{
    struct journal *journal = &gated->journal;
    const char *given = environment_get(environ, VARIABLE_BUILD_ID);
    struct build_facts facts;
    if (!given && build_facts_parse(&facts, environment_get(environ, VARIABLE_BUILD_FACTS)))
        given = facts.items[FACT_ID];
    if (given)
        snprintf(journal->build_id, sizeof journal->build_id, "%s", given);
    else
        snprintf(journal->build_id, sizeof journal->build_id, "%" PRIx64,
                 registration_join_launcher_build(&gated->registration));
    build_notes_join(journal);
}

/* The ledger's copy of a family is the newer one, where it has one. */
static struct family recall_family(struct gated_job *gated)
{
    const struct job_keys *keys = &gated->job->keys;
    struct family family = {.key = keys->family, .compiler_key = keys->compiler};
    uint64_t former_key = gated->job->former_keys.family;
    if (!families_get(&gated->registration, keys->family, &family) &&
        (history_load_family(gated->state_dir, keys->family, &family) ||
         (former_key && history_load_family(gated->state_dir, former_key, &family)))) {
        family.key = keys->family;
        families_put(&gated->registration, &family);
    }
    return family;
}

static void release(struct gated_job *gated)
{
    spill_free(&gated->spill);
    free(gated->state_dir);
    free(gated->resolved_path);
    machine_free(&gated->machine);
}

bool gated_job_is_cancelled(const struct gated_job *gated)
{
    return gated->backend->cancel_signal(gated->backend->self) != 0;
}

int gated_job_enter(struct gated_job *gated, const struct job *job, const struct settings *settings,
                    const struct backend *backend)
{
    *gated = (struct gated_job){
        .job = job,
        .backend = backend,
        .state_dir = settings_own_state_dir(settings, environ),
        .registration = {.machine = &gated->machine, .settings = settings},
    };
    if (!gated->state_dir)
        log_line("%s: there is no home directory, so no history or journal is kept", job->file);
    machine_probe(&(struct kernel){0}, &gated->machine);
    describe(gated, settings);
    spill_init(&gated->spill, job, settings, gated->journal.limit_bytes);
    int error;
    while ((error = registration_open(&gated->registration)) == -EAGAIN &&
           !gated_job_is_cancelled(gated)) {
        if (!gated->journal.wait_ms)
            log_line("%s: waits, because the ledger is full", job->file);
        sleep_ms(FULL_LEDGER_RETRY_MS);
        gated->journal.wait_ms = monotonic_ms() - gated->registration.entry.job.arrived_ms;
    }
    if (error) {
        release(gated);
        return error;
    }
    gated->neighbour_lock = neighbour_lock_take(&gated->registration);
    join_build(gated);
    recall_family(gated);
    return 0;
}

static const char *describe_wait(enum wait_reason reason)
{
    switch (reason) {
    case WAIT_CAP:
        return "its forecast does not fit under --memory or Slurm's allocation";
    case WAIT_TURN:
        return "it would delay another job, or start too soon after one";
    case WAIT_ALONE:
        return "it, or another job, must run alone";
    case WAIT_PIDS:
        return "too few process ids are left";
    case WAIT_CPU:
        return "memory is short and the CPUs are busy";
    default:
        return "its forecast does not fit in the free memory";
    }
}

void gated_job_note_wait(struct gated_job *gated, uint64_t waited_ms)
{
    if (waited_ms < LONG_WAIT_MS || gated->has_waited_long)
        return;
    gated->has_waited_long = true;
    if (!gated->registration.settings->quiet)
        build_notes_point_to_watch();
}

bool gated_job_await_turn(struct gated_job *gated)
{
    struct registration *registration = &gated->registration;
    uint64_t queued_ms = monotonic_ms();
    unsigned logged_reasons = 0;
    gated->attempt = (struct journal_attempt){0};
    if (!registration->state || registration->entry.is_paused)
        registration_queue(registration);
    while (registration->state != JOB_RUNNING && !gated_job_is_cancelled(gated)) {
        if (registration->state == JOB_DYING) { /* evicted before it could start */
            registration_queue(registration);
            continue;
        }
        enum wait_reason reason = registration_view(registration).wait_reason;
        unsigned bit = reason == WAIT_NONE ? 0 : 1U << (unsigned)reason % 32;
        if (bit & ~logged_reasons)
            log_line("%s: waits, because %s", gated->job->file, describe_wait(reason));
        if (bit && !logged_reasons)
            journal_queue(&gated->journal);
        logged_reasons |= bit;
        gated_job_note_wait(gated, monotonic_ms() - queued_ms);
        registration_sleep(registration, UNKNOWN);
        registration_sync(registration);
    }
    if (logged_reasons || gated->journal.restart_count ||
        monotonic_ms() - queued_ms > LEDGER_OVERDUE_MS)
        gated->journal.wait_ms += monotonic_ms() - queued_ms;
    return registration->state == JOB_RUNNING;
}

struct lone_view gated_job_lone_view(struct gated_job *gated)
{
    struct machine *machine = &gated->machine;
    machine_refresh(machine);
    const struct memory_bound *bound = memory_tightest(&machine->memory);
    const struct policy_job *job = &gated->registration.entry.job;
    struct neighbours neighbours = neighbours_count(&gated->neighbour_lock);
    struct ledger_view ledger = registration_view(&gated->registration);
    return (struct lone_view){
        .limit_bytes = bound->limit_bytes,
        .headroom_bytes = bound->headroom_bytes,
        .cap_bytes = job->cap_bytes,
        .reserve_bytes = job->reserve_bytes,
        .held_bytes = job->held_bytes,
        .can_swap = memory_can_swap(&machine->kernel, &machine->cgroups.memory, &machine->memory),
        .recorded_bytes = curve_peak_bytes(&job->recorded),
        .gated_bytes = ledger.room.other_capped_bytes,
        .fixed_bytes = gated->outside.fixed_bytes,
        .idle_bytes = gated->outside.idle_bytes,
        .lasting_bytes = ledger.lasting_bytes,
        .older_neighbour_count = neighbours.older_count,
        .younger_neighbour_count = neighbours.younger_count,
        .wait_count = gated->outside.wait_count,
        .waited_ms = gated->outside.waited_ms,
    };
}

uint64_t gated_job_tmpfs_bytes(const struct gated_job *gated)
{
    const struct machine *machine = &gated->machine;
    return known_or(holders_tmpfs_bytes(machine, memory_tightest(&machine->memory)), 0);
}

void gated_job_measure_outside(struct gated_job *gated, struct lone_view *view)
{
    gated->outside.seen_bytes = lone_job_outside_bytes(view);
    view->fixed_bytes = holders_ancestors_bytes() + gated_job_tmpfs_bytes(gated);
    gated->outside.fixed_bytes = view->fixed_bytes;
}

bool gated_job_is_known_to_spill(struct gated_job *gated)
{
    /* Most jobs are far too small, and are spared the look-up. */
    if (curve_peak_bytes(&gated->registration.entry.job.recorded) <
            gated->journal.limit_bytes / 2 ||
        registration_view(&gated->registration).room.other_running_count)
        return false;
    struct curve spilled;
    if (!recall_job(gated, history_spill_keys(&gated->job->keys),
                    history_spill_keys(&gated->job->former_keys), &spilled))
        return false;
    struct lone_view view = gated_job_lone_view(gated);
    gated_job_measure_outside(gated, &view);
    return lone_job_spills_at_once(&view, min_u64(curve_peak_bytes(&spilled), view.recorded_bytes));
}

bool gated_job_is_spilled(const struct gated_job *gated)
{
    return gated->registration.entry.job.flags & JOB_SPILLED;
}

void gated_job_begin_attempt(struct gated_job *gated, pid_t root)
{
    sampler_start(&gated->sampler, root);
    /* Tests start sessions of their own so that they can be killed as a whole. */
    gated->sampler.tree.has_all_sessions = gated->job->is_task;
    struct policy_job *job = &gated->registration.entry.job;
    job->started_ms = job->sampled_ms = gated->sampler.started_ms;
    gated->journalled_peak_bytes = 0;
}

void gated_job_sample(struct gated_job *gated)
{
    sampler_sample(&gated->sampler, &gated->registration.entry);
    if (gated_job_is_spilled(gated))
        sampler_add_spilled(&gated->sampler, spill_sample(&gated->spill, &gated->sampler.tree));
    registration_sync(&gated->registration);
}

static bool reap_journal_writer(struct gated_job *gated, int flags)
{
    if (gated->journal_writer &&
        TEMP_FAILURE_RETRY(waitpid(gated->journal_writer, NULL, flags)) != 0)
        gated->journal_writer = 0;
    return !gated->journal_writer;
}

/* Eviction mends the forecast of a job that can be restarted. For the others, the next run must be
 * as careful as a first, also if this one is killed before the siblings have shown their sizes. */
static bool has_just_outgrown(struct gated_job *gated, uint64_t peak_bytes)
{
    if (gated->has_outgrown || gated->job->handling == HANDLING_RESTART)
        return false;
    gated->has_outgrown = outgrown_by(&gated->registration.entry.job.recorded, peak_bytes,
                                      gated->journal.limit_bytes);
    if (gated->has_outgrown)
        families_put(&gated->registration,
                     &(struct family){.key = gated->job->keys.family,
                                      .compiler_key = gated->job->keys.compiler});
    return gated->has_outgrown;
}

static void store_outgrown(const struct gated_job *gated, const struct curve *curve)
{
    const struct job_keys *keys = &gated->job->keys;
    uint64_t age_ms = monotonic_ms() - gated->registration.entry.job.arrived_ms;
    history_mark_outgrown(gated->state_dir, keys->family, curve, epoch_ms() - age_ms);
    history_store_family(gated->state_dir,
                         &(struct family){.key = keys->family, .compiler_key = keys->compiler});
}

void gated_job_journal_growth(struct gated_job *gated)
{
    uint64_t held_bytes = gated->registration.entry.job.held_bytes;
    uint64_t last_bytes = gated->journalled_peak_bytes;
    if (!reap_journal_writer(gated, WNOHANG) || !gated->state_dir ||
        held_bytes <= last_bytes + last_bytes / PROGRESS_GROWTH_DIVISOR ||
        held_bytes < gated->journal.limit_bytes / PROGRESS_LIMIT_DIVISOR)
        return;
    gated->journalled_peak_bytes = held_bytes;
    bool has_outgrown = has_just_outgrown(gated, held_bytes);
    /* A child writes the line, since a slow disk must not keep us from evicting the job. */
    pid_t writer = gated->machine.free_pids > PROGRESS_MIN_FREE_PIDS ? fork() : -1;
    if (writer == 0) {
        if (has_outgrown)
            store_outgrown(gated, &gated->registration.entry.job.observed);
        machine_refresh(&gated->machine);
        journal_progress(&gated->journal, held_bytes,
                         memory_tightest(&gated->machine.memory)->headroom_bytes);
        _exit(0);
    }
    gated->journal_writer = writer > 0 ? writer : 0;
}

void gated_job_end_attempt(struct gated_job *gated, const struct attempt_end *end)
{
    gated->attempt.run_ms = monotonic_ms() - gated->sampler.started_ms;
    if (gated_job_is_spilled(gated)) /* its peak may have fallen between two samples */
        sampler_add_spilled(&gated->sampler, spill_peak_disk_bytes(&gated->spill));
    /* Samples miss the last moments, and wait4 misses a process that nobody waited for. */
    gated->attempt.cpu_ms = max_u64(end->cpu_us, gated->sampler.tree.cpu_ns / 1000) / 1000;
    gated->attempt.curve = sampler_finish(&gated->sampler, end->max_rss_bytes, end->cpu_us,
                                          memory_lowest(&gated->machine.memory)->limit_bytes);
    struct policy_job *job = &gated->registration.entry.job;
    job->started_ms = job->sampled_ms = job->held_bytes = job->swapped_bytes = 0;
    job->speed_permille = job->cpu_permille = job->idle_ms = job->steady_ms = job->process_count =
        0;
    job->observed = (struct curve){0};
}

void gated_job_restart(struct gated_job *gated, const char *reason, bool will_wait)
{
    struct policy_job *job = &gated->registration.entry.job;
    if (gated->attempt.curve.duration_ms >= job->attempted.duration_ms ||
        curve_peak_bytes(&gated->attempt.curve) > curve_peak_bytes(&job->attempted))
        job->attempted = gated->attempt.curve;
    gated->journal.restart_count = ++job->restart_count;
    registration_count_restart(&gated->registration);
    /* Before any write, or the others would go on counting on memory that is already free. */
    if (will_wait)
        registration_pause(&gated->registration);
    else
        registration_queue(&gated->registration);
    reap_journal_writer(gated, 0);
    journal_restart(&gated->journal, &gated->attempt, reason);
}

static bool was_cache_hit(const struct gated_job *gated)
{
    return gated->job->is_cache && (gated->attempt.curve.duration_ms < CACHE_MISS_MIN_MS ||
                                    gated->sampler.most_members < CACHE_MISS_MIN_PROCESSES);
}

/* The size at a kill is only a lower bound. So it runs alone the next time, and shows its own. */
static void store_killed(const struct gated_job *gated)
{
    struct curve curve = gated->attempt.curve;
    curve.peak_kib[CURVE_BUCKETS - 1] =
        (uint32_t)min_u64(gated->journal.limit_bytes / KIB, UINT32_MAX);
    history_store_job(gated->state_dir, &gated->job->keys, &curve);
}

void gated_job_leave(struct gated_job *gated, const struct journal_ending *ending, bool learn)
{
    learn = learn && !was_cache_hit(gated);
    bool has_outgrown = has_just_outgrown(gated, curve_peak_bytes(&gated->attempt.curve));
    struct family family;
    if (learn) {
        family = recall_family(gated);
        family_learn(&family, &gated->attempt.curve);
        families_put(&gated->registration, &family);
    }
    neighbour_lock_release(&gated->neighbour_lock);
    /* The room is given up before any write. The slot is kept until the journal has the end, or a
     * report could find the job in neither place and take it for killed. */
    registration_pause(&gated->registration);
    reap_journal_writer(gated, 0);
    journal_end(&gated->journal, &gated->attempt, ending);
    registration_close(&gated->registration);
    build_notes_leave(&gated->journal, ending);
    if (has_outgrown)
        store_outgrown(gated, &gated->attempt.curve);
    if (learn)
        history_store_family(gated->state_dir, &family);
    if (gated->kernel_kill_count && gated->job->handling != HANDLING_RESTART)
        store_killed(gated);
    else if (learn)
        history_store_job(gated->state_dir, &gated->job->keys, &gated->attempt.curve);
    if (learn && gated_job_is_spilled(gated)) {
        struct job_keys keys = history_spill_keys(&gated->job->keys);
        history_store_job(gated->state_dir, &keys, &gated->attempt.curve);
    }
    release(gated);
}
