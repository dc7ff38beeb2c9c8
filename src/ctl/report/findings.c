#include "ctl/report/findings.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/estimate/words.h"
#include "ctl/output.h"
#include "ctl/report/paths.h"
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

static void add(struct words *lines, const char *label, char *text)
{
    words_add(lines, label);
    words_take(lines, text);
}

static char *describe_jobs(const struct summary *summary)
{
    if (!summary->build->job_count)
        return must(strdup("none"));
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

static char *describe_limit(const struct build *build)
{
    if (!build->source)
        return must(strdup(SIZE_TEXT(build->limit_bytes)));
    return text_format("%s (%s)", SIZE_TEXT(build->limit_bytes), explain_source(build->source));
}

static char *describe_waiting(const struct summary *summary)
{
    if (!summary->waited_count)
        return must(strdup("none"));
    if (summary->waited_count == 1)
        return text_format("1 job waited %s", DURATION_TEXT(summary->wait_ms));
    return text_format("%zu jobs waited, %s on average and %s at most", summary->waited_count,
                       DURATION_TEXT(summary->wait_ms / summary->waited_count),
                       DURATION_TEXT(summary->longest_wait_ms));
}

static char *describe_restarts(const struct summary *summary)
{
    if (!summary->restart_count)
        return must(strdup("none"));
    return text_format("%" PRIu64 ", which lost %s of work", summary->restart_count,
                       DURATION_TEXT(summary->lost_ms));
}

static char *describe_cpu(const struct summary *summary)
{
    const struct build *build = summary->build;
    return text_format("the jobs used %s, and on average kept %.1f of %" PRIu64 " CPU%s busy",
                       DURATION_TEXT(summary->cpu_ms),
                       (double)summary->cpu_ms /
                           (double)max_u64(build->end_ms - build->start_ms, 1),
                       build->cpus, text_plural(build->cpus));
}

static char *describe_kill(const struct summary *summary)
{
    size_t count = summary->unfinished.total_count;
    uint64_t headroom_bytes = summary->build->last_headroom_bytes;
    AUTO_FREE char *memory = text_format(
        " They had reached at least %s together%s%s.", SIZE_TEXT(summary->unfinished_bytes),
        headroom_bytes == UNKNOWN ? "" : "; the free memory was last seen at ",
        headroom_bytes == UNKNOWN ? "" : SIZE_TEXT(headroom_bytes));
    return text_format("%zu job%s never ended: the build or its container was killed outright, "
                       "unless it still runs in another container.%s",
                       count, text_plural(count), summary->unfinished_bytes ? memory : "");
}

static char *describe_exit(const struct build_command *command)
{
    if (command->status != UNKNOWN)
        return text_format("status %" PRIu64, command->status);
    if (command->has_finished || command->is_unwatched)
        return must(strdup("unknown, since buildguard could not follow the command to its end"));
    return must(strdup("unknown"));
}

static void add_command_findings(const struct build *build, struct words *lines)
{
    const struct build_command *command = &build->command;
    uint64_t kills = known_or(build_outside_kills(build), 0);
    if (command->line && !command->is_running)
        add(lines, "Exit", describe_exit(command));
    if (kills)
        add(lines, "Kernel",
            text_format("killed %" PRIu64 " process%s %s, for lack of memory", kills,
                        kills == 1 ? "" : "es",
                        command->has_finished || !command->line
                            ? "that buildguard does not manage"
                            : "in this cgroup since the build began"));
    AUTO_WORDS struct words names = {0};
    summary_list_unmatched(build, &names);
    for (size_t i = 0; i < names.count; i++)
        add(lines, "Warning", text_format("--compiler %s matched no job", names.items[i]));
}

void findings_list(const struct summary *summary, struct words *lines)
{
    const struct build *build = summary->build;
    struct verdict verdict = summary_verdict(summary);
    if (verdict.text)
        add(lines, "Verdict", verdict.text);
    if (build->command.line)
        add(lines, "Command", must(strdup(build->command.line)));
    add(lines, "Time",
        text_format("%s, from %s", DURATION_TEXT(build->end_ms - build->start_ms),
                    DATE_TEXT(build->start_ms)));
    if (build->dir)
        add(lines, "Directory", must(strdup(build->dir)));
    if (build->path_prefix)
        add(lines, "Paths", text_format(PATHS_ELLIPSIS " stands for %s", build->path_prefix));
    add(lines, "Limit", describe_limit(build));
    add(lines, "Jobs", describe_jobs(summary));
    add(lines, "Waiting", describe_waiting(summary));
    add(lines, "Restarts", describe_restarts(summary));
    if (summary->spilled_count)
        add(lines, "Disk",
            text_format(
                "%zu job%s did not fit and had to spill to disk; the largest needed about %s",
                summary->spilled_count, text_plural(summary->spilled_count),
                SIZE_TEXT(summary->spilled_peak_bytes)));
    if (build->cpus != UNKNOWN)
        add(lines, "CPU", describe_cpu(summary));
    if (summary->estimate)
        add(lines, "Memory", estimate_advise(summary->estimate));
    else if (summary_is_whole(summary))
        add(lines, "Memory",
            must(strdup("`buildguardctl estimate` says how much the build needs")));
    add_command_findings(build, lines);
    if (summary->unfinished.total_count && strcmp(summary_state(summary), "killed") == 0)
        add(lines, "Killed", describe_kill(summary));
    if (build->later_count)
        add(lines, "Skipped",
            text_format("%zu later command%s that compiled nothing, the last being: %s",
                        build->later_count, text_plural(build->later_count),
                        build->later_command ? build->later_command : "?"));
}

bool findings_is_verbatim(const char *label)
{
    return text_list_has("Command Directory", " ", label);
}

struct section findings_section(const struct summary *summary, size_t index)
{
    const struct section sections[SECTION_TOTAL] = {
        {"Heaviest", &summary->heaviest, false, false},
        {"Restarted", &summary->restarted, false, true},
        {"Never ended", &summary->unfinished, false, true},
        {"Queued", &summary->queued, false, true},
        {"Failed", &summary->failed, true, true},
    };
    return sections[index];
}

char *findings_job_note(const struct build_job *job)
{
    if (job->outcome == OUTCOME_FAILED && job->is_probe)
        return must(strdup("a trial compile"));
    AUTO_FREE char *outcome =
        job->outcome == OUTCOME_FAILED && job->status != UNKNOWN
            ? text_format("failed with status %" PRIu64, job->status)
            : must(strdup(job->outcome == OUTCOME_OK ? "" : OUTCOME_PHRASES[job->outcome]));
    if (!job->restart_count)
        return must(strdup(outcome));
    return text_format("%s%s%" PRIu64 " restart%s%s%s", outcome, *outcome ? ", " : "",
                       job->restart_count, text_plural(job->restart_count),
                       job->restart_reason ? ": " : "",
                       job->restart_reason ? reason_phrase(job->restart_reason) : "");
}
