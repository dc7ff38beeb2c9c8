#include "ctl/report/formats.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/output.h"
#include "ctl/report/findings.h"

#include <inttypes.h>

#define JOB_COLUMNS "  %9s %11s %11s  %-8s  %s"
#define BUILD_COLUMNS "%-*s  %-19s %11s %7s %7s %8s  %-13s  %s%s%s\n"

#define LABEL_COLUMNS 11

static void write_job(FILE *out, const struct build_job *job, bool with_diagnosis)
{
    AUTO_FREE char *note = findings_job_note(job);
    fprintf(out, JOB_COLUMNS, SIZE_TEXT(job->peak_bytes), DURATION_TEXT(job->run_ms),
            DURATION_TEXT(job->wait_ms), job->compiler, job->short_file);
    if (*note)
        fprintf(out, "  (%s)", note);
    fputc('\n', out);
    if (with_diagnosis && job->diagnosis)
        output_wrapped(out, "", LABEL_COLUMNS, job->diagnosis);
}

static void write_section(FILE *out, struct section section)
{
    const struct job_list *jobs = section.jobs;
    if (!jobs->total_count)
        return;
    fprintf(out, "\n%s\n" JOB_COLUMNS "\n", section.title, "PEAK", "RAN", "WAITED", "COMPILER",
            "FILE");
    for (size_t i = 0; i < jobs->shown_count; i++)
        write_job(out, jobs->shown[i], section.has_diagnoses);
    if (section.counts_rest && jobs->total_count > jobs->shown_count)
        fprintf(out, "  and %zu more\n", jobs->total_count - jobs->shown_count);
}

void report_text(FILE *out, const struct summary *summary)
{
    fprintf(out, "%-*s%s (%s)\n", LABEL_COLUMNS, "Build", summary->build->id,
            summary_state(summary));
    AUTO_WORDS struct words lines = {0};
    findings_list(summary, &lines);
    for (size_t i = 0; i < lines.count; i += 2)
        output_wrapped(out, lines.items[i], LABEL_COLUMNS, lines.items[i + 1]);
    for (size_t i = 0; i < SECTION_TOTAL; i++)
        write_section(out, findings_section(summary, i));
}

void report_text_line(FILE *out, const struct summary *summary, int id_columns)
{
    if (!summary) {
        fprintf(out, BUILD_COLUMNS, id_columns, "BUILD", "STARTED", "TOOK", "JOBS", "FAILED",
                "RESTARTS", "STATE", "DIRECTORY", ": ", "COMMAND");
        return;
    }
    const struct build *build = summary->build;
    AUTO_FREE char *jobs = text_format("%zu", build->job_count);
    AUTO_FREE char *failed = text_format("%zu", summary->failed.total_count);
    AUTO_FREE char *restarts = text_format("%" PRIu64, summary->restart_count);
    fprintf(out, BUILD_COLUMNS, id_columns, build->id, DATE_TEXT(build->start_ms),
            DURATION_TEXT(build->end_ms - build->start_ms), jobs, failed, restarts,
            summary_state(summary), build->dir ? build->dir : "-", build->command.line ? ": " : "",
            build->command.line ? build->command.line : "");
}
