/* A summary put into words and tables, the same for a terminal, Markdown and HTML. */
#include "ctl/report/formats.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/builds/paths.h"
#include "ctl/estimate/words.h"
#include "ctl/output.h"
#include "ctl/report/chart.h"
#include "plan/explain.h"

#include <inttypes.h>
#include <string.h>

static const char *const OUTCOME_PHRASES[OUTCOME_TOTAL] = {
    [OUTCOME_UNFINISHED] = "never ended",
    [OUTCOME_RUNNING] = "still running",
    [OUTCOME_QUEUED] = "still queued",
    [OUTCOME_OK] = "succeeded",
    [OUTCOME_FAILED] = "failed",
    [OUTCOME_OUT_OF_MEMORY] = "ran out of memory",
    [OUTCOME_INTERRUPTED] = "interrupted",
    [OUTCOME_UNGUARDED] = "ran unguarded",
    [OUTCOME_UNKNOWN] = "ended with an unknown status",
};

static const struct {
    const char *name;
    const char *phrase;
} REASONS[] = {
    {JOURNAL_REASON_EVICTED, "stopped to free memory"},
    {JOURNAL_REASON_KERNEL_KILL, "killed by the kernel"},
    {JOURNAL_REASON_PIDS, "too few process ids"},
    {JOURNAL_REASON_NVCC_THREADS, "run again with one nvcc thread"},
    {JOURNAL_REASON_LEANER, "run again with fewer workers"},
    {JOURNAL_REASON_LOW_MEMORY, "failed while memory was short"},
    {JOURNAL_REASON_NO_SPACE, "failed while a file system was full"},
    {JOURNAL_REASON_OTHER_MEMORY, "made way for other programs' memory"},
    {JOURNAL_REASON_SPILL, "run again with its heap on disk"},
    {JOURNAL_REASON_SPILL_FAILED, "could not be spilled"},
};

/* A reason that a later release adds is shown by its name. */
static const char *reason_phrase(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(REASONS); i++) {
        if (strcmp(name, REASONS[i].name) == 0)
            return REASONS[i].phrase;
    }
    return name;
}

char *report_job_note(const struct build_job *job)
{
    if (job->outcome == OUTCOME_FAILED && job->is_probe)
        return must(strdup("a trial compile"));
    char *note = NULL;
    if (job->outcome == OUTCOME_FAILED && job->status != UNKNOWN)
        note = text_format("failed with status %" PRIu64, job->status);
    else if (job->outcome != OUTCOME_OK)
        note = must(strdup(OUTCOME_PHRASES[job->outcome]));
    if (!job->restart_count)
        return note;
    AUTO_FREE char *outcome = note;
    return text_format("%s%s%" PRIu64 " restart%s%s%s", outcome ? outcome : "", outcome ? ", " : "",
                       job->restart_count, text_plural(job->restart_count),
                       job->restart_reason ? ": " : "",
                       job->restart_reason ? reason_phrase(job->restart_reason) : "");
}

static char *describe_jobs(const struct summary *summary)
{
    if (!summary->build->job_count)
        return must(strdup("none"));
    if (summary->outcome_counts[OUTCOME_OK] == summary->build->job_count)
        return text_format("%zu succeeded", summary->build->job_count);
    char *text = text_format("%zu:", summary->build->job_count);
    const char *separator = "";
    for (size_t i = 0; i < OUTCOME_TOTAL; i++) {
        size_t outcome = (OUTCOME_OK + i) % OUTCOME_TOTAL;
        size_t count = summary->outcome_counts[outcome] -
                       (outcome == OUTCOME_FAILED ? summary->harmless_count : 0);
        if (!count)
            continue;
        AUTO_FREE char *start = text;
        text = text_format("%s%s %zu %s", start, separator, count, OUTCOME_PHRASES[outcome]);
        separator = ",";
    }
    if (!summary->harmless_count)
        return text;
    AUTO_FREE char *start = text;
    return text_format("%s%s %zu %s", start, separator, summary->harmless_count,
                       summary->harmless_count == 1 ? "was a trial compile that may fail"
                                                    : "were trial compiles that may fail");
}

static void write_totals(const struct document *page, const struct summary *summary)
{
    const struct build *build = summary->build;
    AUTO_FREE char *jobs = describe_jobs(summary);
    document_fact(page, "Jobs", "%s", jobs);
    if (summary->waited_count > 1)
        document_fact(page, "Waiting", "%zu jobs waited, %s on average and %s at most",
                      summary->waited_count,
                      DURATION_TEXT(summary->wait_ms / summary->waited_count),
                      DURATION_TEXT(summary->longest_wait_ms));
    else if (summary->waited_count)
        document_fact(page, "Waiting", "1 job waited %s", DURATION_TEXT(summary->wait_ms));
    else
        document_fact(page, "Waiting", "none");
    if (summary->restart_count)
        document_fact(page, "Restarts", "%" PRIu64 ", losing %s of work%s", summary->restart_count,
                      DURATION_TEXT(summary->lost_ms / summary->restart_count),
                      summary->restart_count > 1 ? " each on average" : "");
    else
        document_fact(page, "Restarts", "none");
    if (summary->spilled_count)
        document_fact(
            page, "Disk",
            "%zu job%s did not fit and had to be spilled to disk; the largest needed about %s",
            summary->spilled_count, text_plural(summary->spilled_count),
            SIZE_TEXT(summary->spilled_peak_bytes));
    if (build->cpus != UNKNOWN)
        document_fact(page, "CPU", "the jobs used %s, and on average kept %.1f of %s busy",
                      DURATION_TEXT(summary->cpu_ms),
                      (double)summary->cpu_ms / (double)max_u64(build->end_ms - build->start_ms, 1),
                      CPUS_TEXT(build->cpus));
    if (summary->estimate)
        estimate_write_advice(page, summary->estimate);
    else if (summary_is_whole(summary))
        document_fact(page, "Memory", "run buildguardctl estimate to see how much the build needs");
}

static void write_killed(const struct document *page, const struct summary *summary)
{
    size_t count = summary->unfinished.total_count;
    uint64_t headroom_bytes = summary->build->last_headroom_bytes;
    AUTO_FREE char *memory = text_format(
        " They had reached at least %s together%s%s.", SIZE_TEXT(summary->unfinished_bytes),
        headroom_bytes == UNKNOWN ? "" : "; the free memory was last seen at ",
        headroom_bytes == UNKNOWN ? "" : SIZE_TEXT(headroom_bytes));
    document_fact(page, "Killed",
                  "%zu job%s never ended: the build or its container was killed outright, "
                  "unless it still runs in another container.%s",
                  count, text_plural(count), summary->unfinished_bytes ? memory : "");
}

static void write_ending(const struct document *page, const struct summary *summary)
{
    const struct build_command *command = &summary->build->command;
    bool has_ended = command->line && !command->is_running;
    if (has_ended && command->status != UNKNOWN)
        document_fact(page, "Exit", "status %" PRIu64, command->status);
    else if (has_ended)
        document_fact(page, "Exit", "unknown%s",
                      command->has_finished || command->is_unwatched
                          ? ", since buildguard could not follow the command to its end"
                          : "");
    uint64_t kills = known_or(build_outside_kills(summary->build), 0);
    if (kills)
        document_fact(page, "Kernel", "killed %" PRIu64 " process%s %s, for lack of memory", kills,
                      kills == 1 ? "" : "es",
                      command->has_finished || !command->line
                          ? "that buildguard does not manage"
                          : "in this cgroup since the build began");
    if (summary->unfinished.total_count && strcmp(summary_state(summary), "killed") == 0)
        write_killed(page, summary);
}

static void write_overview(const struct document *page, const struct summary *summary)
{
    const struct build *build = summary->build;
    AUTO_FREE char *title = text_format("%s (%s)", build->id, summary_state(summary));
    page->format->title(page->out, "Build", title);
    AUTO_FREE char *verdict = summary_verdict(summary).text;
    if (verdict)
        document_fact(page, "Verdict", "%s", verdict);
    if (build->command.line)
        page->format->fact(page->out, "Command", build->command.line, true);
    document_fact(page, "Time", "%s, from %s", DURATION_TEXT(build->end_ms - build->start_ms),
                  DATE_TEXT(build->start_ms));
    if (build->dir)
        page->format->fact(page->out, "Directory", build->dir, true);
    if (build->path_prefix)
        document_fact(page, "Paths", PATHS_ELLIPSIS " stands for %s", build->path_prefix);
    if (build->source)
        document_fact(page, "Limit", "%s (%s)", SIZE_TEXT(build->limit_bytes),
                      explain_source(build->source));
    else
        document_fact(page, "Limit", "%s", SIZE_TEXT(build->limit_bytes));
    write_totals(page, summary);
    write_ending(page, summary);
    AUTO_WORDS struct words names = {0};
    summary_list_unmatched(build, &names);
    for (size_t i = 0; i < names.count; i++)
        document_fact(page, "Warning", "--compiler %s matched no job", names.items[i]);
    if (build->later_count)
        document_fact(page, "Skipped",
                      "%zu later command%s that compiled nothing, the last being: %s",
                      build->later_count, text_plural(build->later_count),
                      build->later_command ? build->later_command : "?");
}

static void write_jobs(const struct document *page, const struct summary *summary,
                       const char *title, const struct job_list *jobs)
{
    static const struct column COLUMNS[] = {
        {"Peak", true}, {"Ran", true}, {"CPU", true}, {"Waited", true}, {"Compiler", false}};
    bool is_ranking = jobs == &summary->heaviest || jobs == &summary->slowest;
    struct table table = {title, "File", COLUMNS, COUNT_OF(COLUMNS),
                          .omitted_count = is_ranking ? 0 : jobs->total_count - jobs->shown_count};
    for (size_t i = 0; i < jobs->shown_count; i++) {
        const struct build_job *job = jobs->shown[i];
        struct row *row =
            table_add_row(&table, job->short_file,
                          (const char *[]){SIZE_TEXT(job->peak_bytes), DURATION_TEXT(job->run_ms),
                                           DURATION_TEXT(job->cpu_ms), DURATION_TEXT(job->wait_ms),
                                           job->compiler});
        row->note = report_job_note(job);
        row->detail = jobs == &summary->failed ? job->diagnosis : NULL;
        row->swatch = chart_class(summary_rank(summary, job));
    }
    document_table(page, &table);
}

static void write_tables(const struct document *page, const struct summary *summary)
{
    write_jobs(page, summary, "Heaviest", &summary->heaviest);
    write_jobs(page, summary, "Restarted", &summary->restarted);
    write_jobs(page, summary, "Never ended", &summary->unfinished);
    write_jobs(page, summary, "Queued", &summary->queued);
    write_jobs(page, summary, "Failed", &summary->failed);
}

void report_text(FILE *out, const struct summary *summary)
{
    const struct document page = {out, &FORMAT_TEXT};
    write_overview(&page, summary);
    write_tables(&page, summary);
}

void report_markdown(FILE *out, const struct summary *summary)
{
    const struct document page = {out, &FORMAT_MARKDOWN};
    write_overview(&page, summary);
    write_tables(&page, summary);
    fputc('\n', out); /* so that whatever is appended to the page does not join the last table */
}

void report_html(FILE *out, const void *subject)
{
    const struct summary *summary = subject;
    const struct document page = {out, &FORMAT_HTML};
    write_overview(&page, summary);
    chart_write_timeline(out, summary);
    write_tables(&page, summary);
    if (summary->estimate) {
        fputs("<h2>Time on other machines</h2>\n", out);
        chart_write_machines(out, summary->estimate);
        estimate_write_findings(&page, summary->estimate);
    }
    write_jobs(&page, summary, "Slowest", &summary->slowest);
    fputs("</html>\n", out);
}
