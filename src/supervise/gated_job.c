#include "supervise/gated_job.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/number.h"
#include "ledger/families.h"
#include "plan/limit.h"
#include "store/history.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define FULL_LEDGER_RETRY_MS 1000
#define LAUNCHER_BUILD_GAP_MS 30000
/* The journal hears of a running job when it has grown by a quarter, from 2% of the limit up. */
#define PROGRESS_GROWTH_DIVISOR 4
#define PROGRESS_LIMIT_DIVISOR 50
/* At most. So with memory to spare, a trivial compile ends before it is sampled. */
#define SAMPLES_PER_DECISION 20
/* A cache that ends sooner, or starts no compiler, has had a hit. */
#define CACHE_MISS_MIN_MS 500
#define CACHE_MISS_MIN_PROCESSES 3

static void copy_tail(char *field, size_t field_bytes, const char *text)
{
    size_t length = strlen(text);
    snprintf(field, field_bytes, "%s", text + sub_u64(length, field_bytes - 1));
}

static void describe(struct tenant *tenant, const struct settings *settings)
{
    const struct job *job = tenant->job;
    struct memory_bound stated = limit_stated(&tenant->machine, settings, environ);
    const struct memory_bound *lowest = memory_lowest(&tenant->machine.memory);
    if (stated.limit_bytes < lowest->limit_bytes)
        lowest = &stated;
    struct ledger_entry *entry = &tenant->seat.entry;
    entry->job = (struct policy_job){
        .flags = (job->handling == HANDLING_RESTART ? JOB_RESTARTABLE : 0) |
                 (job->is_nvcc ? JOB_HEAVY_KIND : 0),
        .family_key = job->keys.family,
        .compiler_key = job->keys.compiler,
        .job_memory_bytes = settings->job_memory_bytes,
        .reserve_bytes = reserve_bytes(&settings->reserve, lowest->limit_bytes),
        .cap_bytes = stated.limit_bytes,
        .arrived_ms = monotonic_ms(),
    };
    history_load_job(tenant->state_dir, &job->keys, &entry->job.recorded);
    copy_tail(entry->compiler, sizeof entry->compiler, job->compiler);
    copy_tail(entry->file, sizeof entry->file, job->file);

    tenant->journal = (struct journal){
        .state_dir = tenant->state_dir,
        .compiler = job->compiler,
        .file = job->file,
        .limit_bytes = lowest->limit_bytes,
        .source = memory_source_name(lowest->source),
    };
    snprintf(tenant->journal.job_id, sizeof tenant->journal.job_id, "%" PRIx64 "-%x", epoch_ms(),
             (unsigned)getpid());
}

static void mark_launcher_build_active(struct tenant *tenant)
{
    if (tenant->in_launcher_build && tenant->seat.slot)
        tenant->seat.ledger.file->launcher_active_ms = epoch_ms();
}

/* A launcher's build is named after the time at which it began. */
static void join_build(struct tenant *tenant)
{
    char *id = tenant->journal.build_id;
    const char *given = environment_get(environ, VARIABLE_BUILD_ID);
    if (given) {
        snprintf(id, sizeof tenant->journal.build_id, "%s", given);
        return;
    }
    struct ledger_file *file = tenant->seat.ledger.file;
    uint64_t began_ms = file->launcher_build, active_ms = file->launcher_active_ms;
    uint64_t now_ms = epoch_ms();
    if (now_ms - max_u64(began_ms, active_ms) > LAUNCHER_BUILD_GAP_MS &&
        atomic_compare_exchange_strong(&file->launcher_build, &began_ms, now_ms))
        began_ms = now_ms;
    snprintf(id, sizeof tenant->journal.build_id, "%" PRIx64, began_ms);
    tenant->in_launcher_build = true;
    mark_launcher_build_active(tenant);
}

static void release(struct tenant *tenant)
{
    free(tenant->state_dir);
    machine_free(&tenant->machine);
}

bool tenant_enter(struct tenant *tenant, const struct job *job, const struct settings *settings,
                  tenant_cancelled *cancelled, void *context)
{
    *tenant = (struct tenant){
        .job = job,
        .state_dir = settings_state_dir(settings, environ),
        .seat = {.machine = &tenant->machine, .settings = settings},
    };
    machine_probe(&(struct kernel){0}, &tenant->machine);
    describe(tenant, settings);
    enum seat_result result;
    while ((result = seat_take(&tenant->seat)) == SEAT_ALL_TAKEN && !cancelled(context)) {
        sleep_ms(FULL_LEDGER_RETRY_MS);
        tenant->journal.wait_ms = monotonic_ms() - tenant->seat.entry.job.arrived_ms;
    }
    if (result != SEAT_TAKEN) {
        release(tenant);
        return false;
    }
    join_build(tenant);
    lessons_recall(&tenant->seat.ledger, tenant->state_dir, &job->keys);
    return true;
}

bool tenant_await_turn(struct tenant *tenant, tenant_cancelled *cancelled, void *context)
{
    struct seat *seat = &tenant->seat;
    uint64_t queued_ms = monotonic_ms();
    bool held_back = false;
    tenant->attempt = (struct journal_attempt){0};
    seat_queue(seat);
    while (seat->state != JOB_RUNNING && !cancelled(context)) {
        if (seat->state == JOB_DYING) { /* evicted before it could start */
            seat_queue(seat);
            continue;
        }
        held_back |= seat_is_held_back(seat);
        seat_sleep(seat, UNKNOWN);
        seat_sync(seat);
        mark_launcher_build_active(tenant);
    }
    if (held_back || tenant->journal.restart_count ||
        monotonic_ms() - queued_ms > LEDGER_OVERDUE_MS)
        tenant->journal.wait_ms += monotonic_ms() - queued_ms;
    return seat->state == JOB_RUNNING;
}

void tenant_begin_attempt(struct tenant *tenant, pid_t root, bool root_is_keeper)
{
    tracker_start(&tenant->tracker, root, root_is_keeper);
    struct policy_job *job = &tenant->seat.entry.job;
    job->started_ms = job->sampled_ms = tenant->tracker.started_ms;
    tenant->journalled_peak_bytes = 0;
    journal_start(&tenant->journal);
}

void tenant_rest(struct tenant *tenant, uint64_t max_ms)
{
    struct seat *seat = &tenant->seat;
    uint64_t least_ms = seat->slot ? decision_interval_ms(&seat->ledger) / SAMPLES_PER_DECISION : 0;
    seat_sleep(seat, min_u64(max_ms, max_u64(least_ms, tracker_patience_ms(&tenant->tracker))));
}

static void journal_growth(struct tenant *tenant)
{
    uint64_t held_bytes = tenant->seat.entry.job.held_bytes;
    uint64_t last_bytes = tenant->journalled_peak_bytes;
    if (held_bytes <= last_bytes + last_bytes / PROGRESS_GROWTH_DIVISOR ||
        held_bytes < tenant->journal.limit_bytes / PROGRESS_LIMIT_DIVISOR)
        return;
    tenant->journalled_peak_bytes = held_bytes;
    machine_refresh(&tenant->machine);
    journal_progress(&tenant->journal, held_bytes,
                     memory_tightest(&tenant->machine.memory)->headroom_bytes);
}

void tenant_watch(struct tenant *tenant)
{
    tracker_sample(&tenant->tracker, &tenant->seat.entry);
    seat_sync(&tenant->seat);
    mark_launcher_build_active(tenant);
    if (tenant->seat.state != JOB_DYING) /* a slow disk must not delay an eviction */
        journal_growth(tenant);
}

void tenant_end_attempt(struct tenant *tenant, uint64_t max_rss_bytes)
{
    tenant->attempt.run_ms = monotonic_ms() - tenant->tracker.started_ms;
    tenant->attempt.curve = tracker_finish(&tenant->tracker, max_rss_bytes);
}

void tenant_restart(struct tenant *tenant, const char *reason)
{
    struct ledger_entry *entry = &tenant->seat.entry;
    struct policy_job *job = &entry->job;
    if (tenant->attempt.curve.duration_ms >= job->attempted.duration_ms ||
        curve_peak_bytes(&tenant->attempt.curve) > curve_peak_bytes(&job->attempted))
        job->attempted = tenant->attempt.curve;
    tenant->journal.restart_count = ++job->restart_count;
    job->started_ms = job->sampled_ms = job->held_bytes = entry->swapped_bytes = 0;
    job->speed_permille = job->cpu_permille = job->idle_ms = job->process_count = 0;
    job->observed = (struct curve){0};
    if (tenant->seat.slot)
        tenant->seat.ledger.file->restart_total++;
    journal_restart(&tenant->journal, &tenant->attempt, reason);
}

void tenant_count_kernel_kill(struct tenant *tenant)
{
    if (tenant->seat.slot)
        tenant->seat.ledger.file->kernel_kill_total++;
}

static bool was_cache_hit(const struct tenant *tenant)
{
    return tenant->job->is_cache && (tenant->attempt.curve.duration_ms < CACHE_MISS_MIN_MS ||
                                     tenant->tracker.most_members < CACHE_MISS_MIN_PROCESSES);
}

void tenant_leave(struct tenant *tenant, const struct journal_ending *ending, bool learn)
{
    const struct job_keys *keys = &tenant->job->keys;
    learn = learn && !was_cache_hit(tenant);
    if (learn && tenant->seat.slot)
        lessons_add(&tenant->seat.ledger, tenant->state_dir, keys, &tenant->attempt.curve);
    mark_launcher_build_active(tenant);
    /* First, or a report could find the job in neither place and take it for killed. */
    journal_end(&tenant->journal, &tenant->attempt, ending);
    seat_leave(&tenant->seat);
    if (learn)
        history_store_job(tenant->state_dir, keys, &tenant->attempt.curve);
    release(tenant);
}
