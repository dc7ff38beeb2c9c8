#include "ctl/commands.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/message.h"
#include "base/number.h"
#include "ctl/estimate/command.h"
#include "ctl/live/live_jobs.h"
#include "ctl/output.h"
#include "ctl/output_file.h"
#include "ctl/report/choice.h"
#include "ctl/report/formats.h"
#include "probe/kernel.h"

#include <string.h>
#include <sys/stat.h>

/* How far the journal's and the ledger's times for one arrival may differ. */
#define ARRIVAL_SLACK_MS 1000
/* The estimate of a larger build would keep its report waiting for many seconds. */
#define MAX_ESTIMATED_JOBS 20000
#define MAX_ID_COLUMNS 32
#define MAX_TRIVIAL_LISTED 10
#define MAX_COUNTER_FILE_BYTES 4096

static bool is_same_job(const struct build_job *job, const struct ledger_entry *entry,
                        uint64_t arrived_ms)
{
    if (max_u64(job->arrived_ms, arrived_ms) - min_u64(job->arrived_ms, arrived_ms) >
        ARRIVAL_SLACK_MS)
        return false;
    AUTO_FREE char *file = text_printable(text_basename(entry->file));
    return text_ends_with(job->file, file);
}

/* The journal cannot tell a job that still runs from one that was killed, but the ledger can. */
static void mark_running(const struct live_jobs *live, struct builds *builds)
{
    uint64_t boot_ms = epoch_ms() - monotonic_ms();
    for (size_t b = 0; b < builds->count; b++) {
        for (size_t j = 0; j < builds->items[b].job_count; j++) {
            struct build_job *job = &builds->items[b].jobs[j];
            for (size_t e = 0; e < live->count && job->outcome < OUTCOME_OK && !job->is_live; e++)
                job->is_live =
                    is_same_job(job, &live->items[e], boot_ms + live->items[e].job.arrived_ms);
            if (job->is_live && job->outcome == OUTCOME_UNFINISHED)
                job->outcome = OUTCOME_RUNNING;
        }
    }
}

/* The kernel's count of kills in the build's cgroup now, or UNKNOWN. A later cgroup may have the
 * same path, as when a container is restarted, and then its count says nothing. */
static uint64_t count_kills(const struct build *build)
{
    const struct build_command *command = &build->command;
    struct stat counter;
    uint64_t boot_s = kernel_read_key(&(struct kernel){0}, "/proc", "stat", "btime");
    if (!command->oom_kills_path || stat(command->oom_kills_path, &counter) != 0)
        return UNKNOWN;
    AUTO_FREE char *counts = file_read(command->oom_kills_path, MAX_COUNTER_FILE_BYTES, NULL);
    uint64_t count = number_by_key(counts, "oom_kill");
    if (command->oom_kills_inode == UNKNOWN) /* in an older journal, only a rise says something */
        return count > command->oom_kills ? count : UNKNOWN;
    return counter.st_ino == command->oom_kills_inode && boot_s <= build->start_ms / 1000 ? count
                                                                                          : UNKNOWN;
}

/* For a command whose end is not recorded, the kernel knows more than the journal. */
static void examine_command(struct build *build, bool is_latest)
{
    struct build_command *command = &build->command;
    if (command->has_finished)
        return;
    command->is_running = build_command_is_alive(command);
    if (is_latest)
        command->last_oom_kills = known_or(count_kills(build), command->last_oom_kills);
}

static void examine_commands(struct builds *builds)
{
    const char *own_id = environment_get(environ, VARIABLE_BUILD_ID);
    bool is_latest = true;
    for (size_t i = builds->count; i-- > 0;) {
        struct build *build = &builds->items[i];
        /* A buildguard that has only started this report is not the build to report on. */
        if (own_id && strcmp(build->id, own_id) == 0 && build->command.pid == (uint64_t)getpid())
            build->command.is_unwatched = true;
        else
            examine_command(build, is_latest);
        is_latest = is_latest && choice_is_trivial(build);
    }
}

static void list_builds(const struct request *request, const struct builds *builds)
{
    size_t id_columns = strlen("BUILD");
    for (size_t i = 0; i < builds->count; i++)
        id_columns = max_u64(id_columns, strnlen(builds->items[i].id, MAX_ID_COLUMNS));
    if (!request->json)
        report_text_line(stdout, NULL, (int)id_columns);
    json_auto_t *list = json_array();
    for (size_t i = 0; i < builds->count; i++) {
        if (i + MAX_TRIVIAL_LISTED < builds->count && choice_is_trivial(&builds->items[i]))
            continue;
        struct summary summary;
        summary_make(&builds->items[i], &request->settings.reserve, &summary);
        if (request->json)
            json_array_append_new(list, report_json(&summary, false));
        else
            report_text_line(stdout, &summary, (int)id_columns);
    }
    if (request->json) {
        json_t *root = output_json_document();
        json_object_set(root, "builds", list);
        output_json(stdout, root);
    }
}

static const struct build *choose_build(struct builds *builds, const char *id)
{
    if (!id)
        return choice_latest(builds);
    for (size_t i = builds->count; i-- > 0;) {
        if (strcmp(builds->items[i].id, id) == 0)
            return &builds->items[i];
    }
    return NULL;
}

static void print_json(json_t *build)
{
    json_t *root = output_json_document();
    json_object_set_new(root, "build", build);
    output_json(stdout, root);
}

static json_t *build_json(const struct summary *summary, bool with_all_jobs)
{
    json_t *build = report_json(summary, true);
    if (with_all_jobs)
        json_object_set_new(build, "all_jobs", report_json_all_jobs(summary->build));
    return build;
}

static int show_build(const struct request *request, const struct build *build)
{
    struct summary summary;
    summary_make(build, &request->settings.reserve, &summary);
    struct machine_sizes sizes = {.is_around_own = request->html_path != NULL};
    bool shows_estimate = summary_is_whole(&summary) && build->job_count <= MAX_ESTIMATED_JOBS &&
                          (request->html_path || !request->json);
    AUTO_FREE struct estimate *estimate =
        shows_estimate ? estimate_with_progress(request, build, &sizes) : NULL;
    summary.estimate = estimate;
    int status = request->html_path ? output_to_file(request->html_path, report_html, &summary) : 0;
    if (request->trace_path && !status)
        status = output_to_file(request->trace_path, report_trace, &summary);
    if (request->json && !status)
        print_json(build_json(&summary, request->all));
    else if (request->markdown && !status)
        report_markdown(stdout, &summary);
    else if (!request->html_path && !request->trace_path)
        report_text(stdout, &summary);
    return status;
}

static int show(const struct request *request, struct builds *builds, const char *state_dir)
{
    if (request->list && (builds->count || request->json)) {
        list_builds(request, builds);
        return 0;
    }
    const struct build *build = choose_build(builds, request->build_id);
    if (build)
        return show_build(request, build);
    if (request->build_id || request->html_path || request->trace_path) {
        if (request->build_id)
            message("no build '%s' is recorded in %s; see report --list", request->build_id,
                    state_dir);
        else
            message("no build is recorded in %s, so there is no file to write", state_dir);
        return STATUS_OWN_FAILURE;
    }
    AUTO_FREE char *printable_dir = text_printable(state_dir);
    if (request->json)
        print_json(json_null());
    else if (request->markdown)
        puts("No build is recorded.\n");
    else
        printf("No build is recorded in %s.\n", printable_dir);
    return 0;
}

static const char *find_conflict(const struct request *request)
{
    if (request->markdown && request->json)
        return "--markdown cannot be combined with --json";
    if (request->all && (request->list || !request->json))
        return "--all needs --json, and cannot be combined with --list";
    if (request->list && request->build_id)
        return "--list cannot be combined with --build";
    if (request->list && request->markdown)
        return "--list cannot be combined with --markdown";
    if (request->list && request->trace_path)
        return "--list cannot be combined with --trace";
    return request->list && request->html_path ? "--list cannot be combined with --html" : NULL;
}

int command_report(const struct request *request)
{
    const char *conflict = find_conflict(request);
    if (conflict) {
        message("%s", conflict);
        return STATUS_OWN_FAILURE;
    }
    AUTO_FREE char *state_dir = settings_state_dir(&request->settings, environ);
    if (!state_dir) {
        message("there is no home directory to find the journal in; give --state-dir");
        return STATUS_OWN_FAILURE;
    }
    struct builds builds = {0};
    int status = STATUS_OWN_FAILURE;
    /* The ledgers are read before and after the journal, since jobs come and go meanwhile. */
    struct live_jobs live = {0};
    live_jobs_add_all(&live, &request->settings);
    /* Parsing takes most of the time, so only the build that will be shown is read. */
    AUTO_FREE char *latest_id =
        request->list || request->build_id ? NULL : journal_latest_build(state_dir);
    if (builds_load(&builds, state_dir, latest_id ? latest_id : request->build_id)) {
        live_jobs_add_all(&live, &request->settings);
        mark_running(&live, &builds);
        examine_commands(&builds);
        status = show(request, &builds, state_dir);
    }
    free(live.items);
    builds_free(&builds);
    return status;
}
