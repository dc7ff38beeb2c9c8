#include "ctl/commands.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/number.h"
#include "ctl/builds/choice.h"
#include "ctl/builds/running.h"
#include "ctl/document/document.h"
#include "ctl/files.h"
#include "ctl/output.h"
#include "ctl/report/formats.h"

/* The estimate of a larger build would keep its report waiting for many seconds. */
#define MAX_ESTIMATED_JOBS 20000
#define MAX_TRIVIAL_LISTED 10

static void print_json(const char *member, json_t *value)
{
    json_t *root = output_json_document();
    json_object_set_new(root, member, value);
    output_json(stdout, root);
}

static void add_build(struct table *table, const struct summary *summary)
{
    const struct build *build = summary->build;
    const char *line = build->command.line;
    AUTO_FREE char *name =
        text_format("%s%s%s", build->dir ? build->dir : "-", line ? ": " : "", line ? line : "");
    table_add_row(table, name,
                  (const char *[]){build->id, DATE_TEXT(build->start_ms),
                                   DURATION_TEXT(build->end_ms - build->start_ms),
                                   COUNT_TEXT(build->job_count),
                                   COUNT_TEXT(summary->failed.total_count),
                                   COUNT_TEXT(summary->restart_count), summary_state(summary)});
}

static void list_builds(const struct request *request, const struct builds *builds)
{
    static const struct column COLUMNS[] = {
        {"BUILD", false}, {"STARTED", false}, {"TOOK", true},  {"JOBS", true},
        {"FAILED", true}, {"RESTARTS", true}, {"STATE", false}};
    struct table table = {NULL, "DIRECTORY: COMMAND", COLUMNS, .column_count = COUNT_OF(COLUMNS)};
    json_t *list = request->json ? json_array() : NULL;
    for (size_t i = 0; i < builds->count; i++) {
        if (i + MAX_TRIVIAL_LISTED < builds->count && choice_is_trivial(&builds->items[i]))
            continue;
        struct summary summary;
        summary_make(&builds->items[i], &request->settings.reserve, &summary);
        if (list)
            json_array_append_new(list, report_json(&summary, false));
        else
            add_build(&table, &summary);
    }
    if (list)
        print_json("builds", list);
    document_table(&(struct document){stdout, &FORMAT_TEXT}, &table);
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
        shows_estimate
            ? estimate_make(build, &request->settings.reserve, &sizes, !request->settings.quiet)
            : NULL;
    summary.estimate = estimate;
    int status = request->html_path ? output_to_file(request->html_path, report_html, &summary) : 0;
    if (request->trace_path && !status)
        status = output_to_file(request->trace_path, report_trace, &summary);
    if (request->json && !status)
        print_json("build", build_json(&summary, request->all));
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
    const struct build *build =
        request->build_id ? builds_find(builds, request->build_id) : choice_latest(builds);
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
        print_json("build", json_null());
    else if (request->markdown)
        puts("No build is recorded.\n");
    else
        printf("No build is recorded in %s.\n", printable_dir);
    return 0;
}

int command_report(const struct request *request)
{
    if (request->all && !request->json) {
        message("--all needs --json");
        return STATUS_OWN_FAILURE;
    }
    struct builds builds = {0};
    int status = STATUS_OWN_FAILURE;
    /* The ledgers are read before and after the journal, since jobs come and go meanwhile. */
    struct live_jobs live = {0};
    live_jobs_add_all(&live, &request->settings);
    AUTO_FREE char *state_dir = choice_load(&builds, request);
    if (state_dir) {
        live_jobs_add_all(&live, &request->settings);
        running_mark(&builds, &live);
        status = show(request, &builds, state_dir);
    }
    free(live.items);
    builds_free(&builds);
    return status;
}
