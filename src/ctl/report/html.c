/* The report as one page, which loads nothing and runs nothing. */
#include "ctl/report/formats.h"

#include "base/cleanup.h"
#include "base/size.h"
#include "ctl/estimate/words.h"
#include "ctl/output.h"
#include "ctl/report/chart.h"
#include "ctl/report/findings.h"
#include "ctl/report/machines.h"

static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy'"
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    ":root { color-scheme: light dark }\n"
    "body { font: 14px/1.45 system-ui, sans-serif; max-width: 992px; margin: 24px auto;"
    " padding: 0 16px; overflow-wrap: anywhere }\n"
    "h1 { font-size: 20px } h2 { font-size: 15px; margin: 22px 0 4px }\n"
    "h1 small, dt, th, figcaption { color: #767676; font-weight: normal }\n"
    "dl { display: grid; grid-template-columns: max-content 1fr; gap: 2px 18px }\n"
    "dd, figure { margin: 0 } figcaption { font-size: 12px }\n"
    "section { overflow-x: auto } table { border-collapse: collapse; width: 100% }\n"
    "th, td { padding: 3px 8px; text-align: left; vertical-align: top;"
    " border-bottom: 1px solid #8883 }\n"
    "th:first-child { width: 38%; min-width: 10em } th { white-space: nowrap }\n"
    ".figure { text-align: right; white-space: nowrap; width: 6em }\n"
    "i { display: inline-block; width: 10px; height: 10px; margin-right: 8px;"
    " background: currentColor }\n"
    "svg { font-size: 12px; fill: currentColor } text { fill: #767676 }\n"
    ".end { text-anchor: end } .middle { text-anchor: middle } .grid { stroke: #8883 }\n"
    ".limit { stroke: #d22; stroke-width: 2; stroke-dasharray: 7 4 } .alarm { fill: #d22 }\n"
    ".rest { color: #b4b9c0 } .waiting { color: #d9a520 }\n"
    ".own, .CPUs { color: #2f6db5 } .chosen { color: #3d9a5b }\n"
    ".job0 { color: #2f6db5 } .job1 { color: #ee8a2c } .job2 { color: #3d9a5b }\n"
    ".job3 { color: #8e62b8 } .job4 { color: #45b5c4 } .job5 { color: #e07aa8 }\n"
    ".job6 { color: #96694c } .job7 { color: #b3bd3c } .job8 { color: #8fb3e6 }\n"
    ".job9 { color: #256b6b }\n"
    "</style>\n";

_Static_assert(HEAVIEST_SHOWN == 10, "the style sheet needs a colour for each layer");

static void write_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    output_html_text(out, text);
    fprintf(out, "</%s>", tag);
}

static void write_overview(FILE *out, const struct summary *summary)
{
    AUTO_FREE char *title =
        text_format("Build %s (%s)", summary->build->id, summary_state(summary));
    write_element(out, "title", title);
    write_element(out, "h1", title);
    AUTO_WORDS struct words lines = {0};
    findings_list(summary, &lines);
    fputs("\n<dl>", out);
    for (size_t i = 0; i < lines.count; i++)
        write_element(out, i % 2 ? "dd" : "dt", lines.items[i]);
    fputs("</dl>\n", out);
}

static void write_swatch(FILE *out, const struct summary *summary, const struct build_job *job)
{
    for (size_t layer = 0; layer < summary->heaviest.shown_count; layer++) {
        if (summary->heaviest.shown[layer] == job) {
            fprintf(out, "<i class='job%zu'></i>", layer);
            return;
        }
    }
    fputs("<i class='rest'></i>", out);
}

static void write_job(FILE *out, const struct summary *summary, const struct build_job *job)
{
    AUTO_FREE char *note = findings_job_note(job);
    fputs("<tr><td>", out);
    write_swatch(out, summary, job);
    output_html_text(out, job->short_file);
    fprintf(out,
            "</td><td class='figure'>%s</td><td class='figure'>%s</td><td class='figure'>%s</td>"
            "<td class='figure'>%s</td>",
            SIZE_TEXT(job->peak_bytes), DURATION_TEXT(job->run_ms), DURATION_TEXT(job->cpu_ms),
            DURATION_TEXT(job->wait_ms));
    write_element(out, "td", job->compiler);
    write_element(out, "td", note);
    fputs("</tr>\n", out);
}

static void write_section(FILE *out, const struct summary *summary, struct section section)
{
    const struct job_list *jobs = section.jobs;
    if (!jobs->total_count)
        return;
    fprintf(out,
            "<section><h2>%s</h2>\n<table><tr><th>File</th><th class='figure'>Peak</th>"
            "<th class='figure'>Ran</th><th class='figure'>CPU</th><th class='figure'>Waited</th>"
            "<th>Compiler</th><th>Note</th></tr>\n",
            section.title);
    for (size_t i = 0; i < jobs->shown_count; i++) {
        write_job(out, summary, jobs->shown[i]);
        if (section.has_diagnoses && jobs->shown[i]->diagnosis) {
            fputs("<tr><td colspan='7'>", out);
            output_html_text(out, jobs->shown[i]->diagnosis);
            fputs("</td></tr>\n", out);
        }
    }
    fputs("</table>\n", out);
    if (section.counts_rest && jobs->total_count > jobs->shown_count)
        fprintf(out, "<p>and %zu more</p>\n", jobs->total_count - jobs->shown_count);
    fputs("</section>\n", out);
}

static void write_estimate(FILE *out, const struct estimate *estimate)
{
    AUTO_FREE char *choice = estimate_describe_choice(estimate);
    AUTO_FREE char *explanation = estimate_explain(estimate);
    fputs("<h2>Other machines</h2>\n", out);
    write_element(out, "p", choice);
    fputs("<figure>\n", out);
    machines_write(out, estimate);
    fputs("<figcaption>That machine is green, and otherwise the build's own is blue. ", out);
    output_html_text(out, explanation);
    AUTO_WORDS struct words gaps = {0};
    estimate_list_gaps(estimate, &gaps);
    for (size_t i = 0; i < gaps.count; i++)
        write_element(out, "p", gaps.items[i]);
    fputs("</figcaption></figure>\n", out);
}

void report_html(FILE *out, const void *subject)
{
    const struct summary *summary = subject;
    fputs(HEAD, out);
    write_overview(out, summary);
    fputs("<figure>\n", out);
    chart_write(out, summary);
    fputs("<figcaption>The jobs' memory, stacked: the heaviest in colour, the rest in grey. "
          "Triangles mark restarts. A job is drawn at its peak for each sixteenth of its run, so "
          "the stack can stand higher than memory did.</figcaption></figure>\n",
          out);
    if (summary->estimate)
        write_estimate(out, summary->estimate);
    for (size_t i = 0; i < SECTION_TOTAL; i++)
        write_section(out, summary, findings_section(summary, i));
    write_section(out, summary, (struct section){.title = "Slowest", .jobs = &summary->slowest});
    fputs("</html>\n", out);
}
