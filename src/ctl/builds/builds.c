#include "ctl/builds/builds.h"

#include "base/cleanup.h"
#include "base/libc.h"
#include "base/message.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"
#include "ctl/builds/paths.h"
#include "tools/configure_probe.h"

#include <string.h>

static const char *const OUTCOME_NAMES[OUTCOME_TOTAL] = {
    [OUTCOME_UNFINISHED] = "unfinished",
    [OUTCOME_RUNNING] = "running",
    [OUTCOME_QUEUED] = "queued",
    [OUTCOME_OK] = JOURNAL_OUTCOME_OK,
    [OUTCOME_FAILED] = JOURNAL_OUTCOME_FAILED,
    [OUTCOME_OUT_OF_MEMORY] = JOURNAL_OUTCOME_OUT_OF_MEMORY,
    [OUTCOME_INTERRUPTED] = JOURNAL_OUTCOME_INTERRUPTED,
    [OUTCOME_UNGUARDED] = JOURNAL_OUTCOME_UNGUARDED,
    [OUTCOME_UNKNOWN] = JOURNAL_OUTCOME_UNKNOWN,
};

const char *outcome_name(enum outcome outcome)
{
    return OUTCOME_NAMES[outcome];
}

/* An outcome that a later release adds is some kind of failure. */
static enum outcome parse_outcome(const char *name)
{
    for (enum outcome outcome = OUTCOME_OK; name && outcome < OUTCOME_TOTAL; outcome++) {
        if (strcmp(name, OUTCOME_NAMES[outcome]) == 0)
            return outcome;
    }
    return OUTCOME_FAILED;
}

/* Makes room for one more. A list doubles when count is a power of two, so it needs no capacity. */
static void *grow(void *items, size_t count, size_t item_bytes)
{
    return count & (count - 1) ? items : must(reallocarray(items, 2 * count + !count, item_bytes));
}

/* The index that places gives for id. A new id is entered with next_place. */
static size_t find_place(json_t **places, const char *id, size_t next_place)
{
    if (!*places)
        *places = must(json_object());
    const json_t *place = json_object_get(*places, id);
    if (place)
        return (size_t)json_integer_value(place);
    json_object_set_new_nocheck(*places, id, must(json_integer((json_int_t)next_place)));
    return next_place;
}

static struct build *find_build(struct builds *builds, const char *id)
{
    size_t place = find_place(&builds->places, id, builds->count);
    if (place == builds->count) {
        builds->items = grow(builds->items, builds->count++, sizeof *builds->items);
        builds->items[place] = (struct build){.id = text_printable(id),
                                              .command = {.pid = UNKNOWN,
                                                          .status = UNKNOWN,
                                                          .outside_kills = UNKNOWN,
                                                          .oom_kills = UNKNOWN,
                                                          .last_oom_kills = UNKNOWN},
                                              .limit_bytes = UNKNOWN,
                                              .cpus = UNKNOWN,
                                              .last_headroom_bytes = UNKNOWN,
                                              .start_ms = UNKNOWN};
    }
    return &builds->items[place];
}

static struct build_job *find_job(struct build *build, const char *id)
{
    size_t place = find_place(&build->job_places, id, build->job_count);
    if (place == build->job_count) {
        build->jobs = grow(build->jobs, build->job_count++, sizeof *build->jobs);
        build->jobs[place] = (struct build_job){.status = UNKNOWN,
                                                .arrived_ms = UNKNOWN,
                                                .cpu_ms = UNKNOWN,
                                                .work_ms = UNKNOWN,
                                                .used_bytes = UNKNOWN,
                                                .peak_bytes = UNKNOWN,
                                                .is_restartable = true,
                                                .open_since_ms = UNKNOWN};
    }
    return &build->jobs[place];
}

/* A printable copy that lasts as long as the build; NULL stays NULL. */
static const char *keep(struct build *build, const char *text)
{
    return text ? build_own(build, text_printable(text)) : NULL;
}

static void keep_first(struct build *build, const char **kept, const char *text)
{
    if (!*kept)
        *kept = keep(build, text);
}

/* What the open attempt had reached by then, if it grew steadily between its milestones. UNKNOWN
 * from the last of them on. */
static uint64_t reached_bytes(const struct build_job *job, struct milestone start, uint64_t time_ms)
{
    for (size_t i = 0; i < job->milestone_count; start = job->milestones[i++]) {
        struct milestone next = job->milestones[i];
        if (time_ms < next.time_ms) {
            double share =
                (double)(time_ms - start.time_ms) / (double)(next.time_ms - start.time_ms);
            return start.peak_bytes +
                   (uint64_t)(share * (double)sub_u64(next.peak_bytes, start.peak_bytes));
        }
    }
    return UNKNOWN;
}

/* A curve leaves out the time spent waiting for a CPU, so on a busy machine it would show growth
 * too early. Milestones have real times, so they cap the curve, and replace one that is missing. */
static struct attempt *add_attempt(struct build *build, struct build_job *job, uint64_t end_ms,
                                   const char *curve_kib, uint64_t peak_bytes)
{
    build->attempts = grow(build->attempts, build->attempt_count, sizeof *build->attempts);
    struct attempt *attempt = &build->attempts[build->attempt_count++];
    uint64_t start_ms = sub_u64(end_ms, job->run_ms);
    *attempt = (struct attempt){
        .job = (size_t)(job - build->jobs), .start_ms = start_ms, .end_ms = end_ms};
    for (size_t i = 0; i < CURVE_BUCKETS; i++) {
        uint64_t time_ms = start_ms + mul_u64(end_ms - start_ms, i + 1) / CURVE_BUCKETS;
        uint64_t kib = min_u64(known_or(number_scan(&curve_kib), peak_bytes / KIB), UINT32_MAX);
        if (job->run_ms || kib)
            job->curve.peak_kib[i] = (uint32_t)kib;
        attempt->peak_kib[i] = (uint32_t)min_u64(
            kib, reached_bytes(job, (struct milestone){start_ms, 0}, time_ms) / KIB);
    }
    job->open_since_ms = UNKNOWN;
    job->milestone_count = 0;
    return attempt;
}

static struct attempt *end_attempt(struct build *build, struct build_job *job,
                                   const struct record *record)
{
    job->run_ms = known_or(record->run_ms, 0);
    job->has_started |= job->run_ms > 0;
    job->open_peak_bytes = 0;
    return add_attempt(build, job, record->time_ms, record->curve_kib ? record->curve_kib : "",
                       known_or(record->peak_bytes, 0));
}

static void take_queue(struct build *build, struct build_job *job, const struct record *record)
{
    (void)build;
    job->outcome = job->outcome < OUTCOME_OK ? OUTCOME_QUEUED : job->outcome;
    job->queued_since_ms = record->time_ms;
    job->open_since_ms = UNKNOWN;
}

static void take_start(struct build *build, struct build_job *job, const struct record *record)
{
    keep_first(build, &build->dir, record->dir);
    keep_first(build, &job->dir, record->dir);
    job->has_started = true;
    job->outcome = job->outcome == OUTCOME_QUEUED ? OUTCOME_UNFINISHED : job->outcome;
    job->open_since_ms = record->time_ms;
    job->open_peak_bytes = job->milestone_count = 0;
}

static void take_progress(struct build *build, struct build_job *job, const struct record *record)
{
    build->last_headroom_bytes = record->headroom_bytes;
    job->open_since_ms = known_or(job->open_since_ms, record->time_ms);
    job->open_peak_bytes = known_or(record->peak_bytes, job->open_peak_bytes);
    job->milestones = grow(job->milestones, job->milestone_count, sizeof *job->milestones);
    job->milestones[job->milestone_count++] =
        (struct milestone){record->time_ms, job->open_peak_bytes};
}

static void take_restart(struct build *build, struct build_job *job, const struct record *record)
{
    end_attempt(build, job, record)->was_cut_short = true;
    job->restart_count++;
    job->restart_reason = keep(build, record->reason);
}

static void take_end(struct build *build, struct build_job *job, const struct record *record)
{
    uint64_t earlier_run_ms = job->run_ms;
    end_attempt(build, job, record);
    if (!job->run_ms) /* it ended in the queue, where an eviction may have put it */
        job->run_ms = earlier_run_ms;
    keep_first(build, &job->diagnosis, record->diagnosis);
    keep_first(build, &job->advice, record->advice);
    build->kernel_kill_count = add_u64(build->kernel_kill_count, known_or(record->kernel_kills, 0));
    job->outcome = parse_outcome(record->outcome);
    job->status = record->status;
    job->cpu_ms = record->cpu_ms;
    job->work_ms = record->work_ms;
    job->used_bytes = record->used_bytes;
    job->is_restartable = record->is_restartable;
    build->cpus = known_or(record->cpus, build->cpus);
    job->left_ms = record->time_ms;
    job->restart_count = max_u64(job->restart_count, known_or(record->restarts, 0));
    job->spill_bytes = known_or(record->spill_bytes, 0);
}

/* Any record of a job may be the only one that has survived. */
static void take_common(struct build *build, struct build_job *job, const struct record *record)
{
    keep_first(build, &job->compiler, record->compiler);
    keep_first(build, &job->program, record->program);
    keep_first(build, &job->file, record->file);
    keep_first(build, &job->stage, record->stage);
    job->wait_ms = known_or(record->wait_ms, job->wait_ms);
    if (record->peak_bytes != UNKNOWN)
        job->peak_bytes = max_u64(known_or(job->peak_bytes, 0), record->peak_bytes);
    uint64_t past_ms = add_u64(job->wait_ms, known_or(record->run_ms, 0));
    job->arrived_ms = min_u64(job->arrived_ms, sub_u64(record->time_ms, past_ms));
    build->start_ms = min_u64(build->start_ms, job->arrived_ms);
}

static void take_time_and_limit(struct build *build, const struct record *record)
{
    build->start_ms = min_u64(build->start_ms, record->time_ms);
    build->end_ms = max_u64(build->end_ms, record->time_ms);
    if (record->limit_bytes < build->limit_bytes) {
        build->limit_bytes = record->limit_bytes;
        build->source = keep(build, record->source);
    }
}

/* These lines may be read twice, since two files hold them. */
static void take_command(struct build *build, const struct record *record)
{
    struct build_command *command = &build->command;
    command->is_unwatched |= record->event == JOURNAL_UNWATCHED;
    if (record->event == JOURNAL_BEGIN) {
        keep_first(build, &build->dir, record->dir);
        keep_first(build, &command->line, record->command);
        keep_first(build, &command->oom_kills_path, record->oom_kills_path);
        if (!command->compilers && record->compilers)
            command->compilers = build_own(build, must(strdup(record->compilers)));
        command->pid = record->pid;
        command->start_ticks = record->start_ticks;
        command->oom_kills = record->oom_kills;
        command->oom_kills_inode = record->oom_kills_inode;
    } else if (record->event == JOURNAL_KILLS) {
        command->last_oom_kills = record->oom_kills;
    } else if (record->event == JOURNAL_FINISH && !command->has_finished) {
        command->has_finished = true;
        command->status = record->status;
        command->outside_kills = record->outside_kills;
    }
}

uint64_t build_outside_kills(const struct build *build)
{
    const struct build_command *command = &build->command;
    if (command->has_finished || command->last_oom_kills == UNKNOWN ||
        command->oom_kills == UNKNOWN)
        return command->outside_kills;
    return sub_u64(command->last_oom_kills, add_u64(command->oom_kills, build->kernel_kill_count));
}

typedef void record_taker(struct build *build, struct build_job *job, const struct record *record);

static record_taker *const TAKERS[] = {
    [JOURNAL_START] = take_start,     [JOURNAL_PROGRESS] = take_progress,
    [JOURNAL_RESTART] = take_restart, [JOURNAL_END] = take_end,
    [JOURNAL_QUEUE] = take_queue,
};

void builds_add_record(void *context, const struct record *record)
{
    struct builds *builds = context;
    struct build *build = find_build(builds, record->build);
    build->last_record = ++builds->record_count;
    take_time_and_limit(build, record);
    if (!record->job) {
        take_command(build, record);
        return;
    }
    struct build_job *job = find_job(build, record->job);
    take_common(build, job, record);
    TAKERS[record->event](build, job, record);
}

static void finish_build(struct build *build)
{
    json_decref(build->job_places);
    build->job_places = NULL;
    for (size_t i = 0; i < build->job_count; i++) {
        struct build_job *job = &build->jobs[i];
        keep_first(build, &job->compiler, "?");
        keep_first(build, &job->file, "?");
        job->is_probe = configure_probe_matches(job->file, job->dir) ||
                        (job->outcome == OUTCOME_FAILED && build->command.status == 0);
        if (job->outcome >= OUTCOME_OK)
            continue;
        job->left_ms = build->end_ms;
        if (job->outcome == OUTCOME_QUEUED)
            job->wait_ms = add_u64(job->wait_ms, build->end_ms - job->queued_since_ms);
        if (job->open_since_ms == UNKNOWN)
            continue;
        job->run_ms = build->end_ms - job->open_since_ms;
        add_attempt(build, job, build->end_ms, "", job->open_peak_bytes);
    }
    paths_shorten(build);
}

static int by_last_record(const void *a, const void *b)
{
    const struct build *first = a, *second = b;
    return (first->last_record > second->last_record) - (first->last_record < second->last_record);
}

/* The order of records holds only within a file, so builds without jobs are put among the others by
 * the clock. Those come from the file that was read first. */
static void place_builds_without_jobs(struct builds *builds)
{
    for (size_t i = builds->count; i-- > 0;) {
        struct build build = builds->items[i];
        size_t place = i;
        for (; !build.job_count && place + 1 < builds->count &&
               builds->items[place + 1].end_ms < build.end_ms;
             place++)
            builds->items[place] = builds->items[place + 1];
        builds->items[place] = build;
    }
}

void builds_finish(struct builds *builds)
{
    json_decref(builds->places);
    builds->places = NULL;
    for (size_t i = 0; i < builds->count; i++)
        finish_build(&builds->items[i]);
    if (builds->count)
        qsort(builds->items, builds->count, sizeof *builds->items, by_last_record);
    place_builds_without_jobs(builds);
}

bool builds_load(struct builds *builds, const char *state_dir, const char *build_id)
{
    const char *file;
    int result = journal_read(state_dir, build_id, builds_add_record, builds, &file);
    builds_finish(builds);
    if (result < 0)
        message("cannot read %s/%s: %s", state_dir, file, strerror(-result));
    return result == 0;
}

struct build *builds_find(const struct builds *builds, const char *id)
{
    for (size_t i = builds->count; i-- > 0;) {
        if (strcmp(builds->items[i].id, id) == 0)
            return &builds->items[i];
    }
    return NULL;
}

static void free_build(struct build *build)
{
    for (size_t i = 0; i < build->job_count; i++)
        free(build->jobs[i].milestones);
    free(build->jobs);
    free(build->attempts);
    free(build->id);
    words_free(&build->texts);
}

void builds_free(struct builds *builds)
{
    for (size_t i = 0; i < builds->count; i++)
        free_build(&builds->items[i]);
    free(builds->items);
    *builds = (struct builds){0};
}
