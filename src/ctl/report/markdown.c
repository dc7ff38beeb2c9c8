/* The report in GitHub's Markdown, for the summary page of a CI job. */
#include "ctl/report/formats.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/output.h"
#include "ctl/report/findings.h"

#include <ctype.h>
#include <string.h>

static size_t longest_backtick_run(const char *text)
{
    size_t longest = 0;
    for (; (text = strchr(text, '`')); text += strspn(text, "`"))
        longest = max_u64(longest, strspn(text, "`"));
    return longest;
}

static void write_backticks(FILE *out, size_t count)
{
    while (count--)
        fputc('`', out);
}

/* A code span is the only place where a name cannot turn into a link, a mention or an emoji. In a
 * table a bar needs a backslash even there, and renderers disagree about a second one before it. */
void markdown_write_code(FILE *out, const char *text, bool is_in_table)
{
    size_t fence_length = longest_backtick_run(text) + 1;
    const char *padding = fence_length > 1 || *text == ' ' || !*text ? " " : "";
    write_backticks(out, fence_length);
    fputs(padding, out);
    for (; *text; text++) {
        if (is_in_table && *text == '|')
            fputs("\\|", out);
        else if (is_in_table && text_starts_with(text, "\\|"))
            fputs("\\x5c", out);
        else
            fputc(*text, out);
    }
    fputs(padding, out);
    write_backticks(out, fence_length);
}

/* Our own words are plain, so a word that is not came from the journal. */
static bool is_plain_word(const char *word)
{
    for (const char *at = word; *at; at++) {
        bool may_be_link = strchr(".:", *at) && at[1] && !isdigit((unsigned char)at[1]);
        if (may_be_link || !(isalnum((unsigned char)*at) || strchr(".:,;()'%-", *at)))
            return false;
    }
    return true;
}

static void write_prose(FILE *out, const char *text, bool is_in_table)
{
    AUTO_FREE char *copy = must(strdup(text));
    for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
        if (is_plain_word(word))
            fputs(word, out);
        else
            markdown_write_code(out, word, is_in_table);
        fputs(rest ? " " : "", out);
    }
}

static void write_overview(FILE *out, const struct summary *summary)
{
    fputs("### Build ", out);
    markdown_write_code(out, summary->build->id, false);
    fprintf(out, " (%s)\n\n", summary_state(summary));
    AUTO_WORDS struct words lines = {0};
    findings_list(summary, &lines);
    for (size_t i = 0; i < lines.count; i += 2) {
        fprintf(out, "- **%s:** ", lines.items[i]);
        (findings_is_verbatim(lines.items[i]) ? markdown_write_code
                                              : write_prose)(out, lines.items[i + 1], false);
        fputc('\n', out);
    }
}

static void write_job(FILE *out, const struct build_job *job)
{
    AUTO_FREE char *note = findings_job_note(job);
    fputs("| ", out);
    markdown_write_code(out, job->short_file, true);
    fprintf(out, " | %s | %s | %s | ", SIZE_TEXT(job->peak_bytes), DURATION_TEXT(job->run_ms),
            DURATION_TEXT(job->wait_ms));
    markdown_write_code(out, job->compiler, true);
    fputs(" | ", out);
    write_prose(out, note, true);
    fputs(" |\n", out);
}

static void write_section(FILE *out, struct section section)
{
    const struct job_list *jobs = section.jobs;
    if (!jobs->total_count)
        return;
    fprintf(out,
            "\n#### %s\n\n| File | Peak | Ran | Waited | Compiler | Note |\n"
            "|---|--:|--:|--:|---|---|\n",
            section.title);
    for (size_t i = 0; i < jobs->shown_count; i++)
        write_job(out, jobs->shown[i]);
    if (section.counts_rest && jobs->total_count > jobs->shown_count)
        fprintf(out, "\nand %zu more\n", jobs->total_count - jobs->shown_count);
    for (size_t i = 0; section.has_diagnoses && i < jobs->shown_count; i++) {
        if (jobs->shown[i]->diagnosis) {
            fputs("\n> ", out);
            markdown_write_code(out, jobs->shown[i]->diagnosis, false);
            fputc('\n', out);
        }
    }
}

void report_markdown(FILE *out, const struct summary *summary)
{
    write_overview(out, summary);
    for (size_t i = 0; i < SECTION_TOTAL; i++)
        write_section(out, findings_section(summary, i));
    fputc('\n', out); /* so that whatever is appended to the page does not join the last table */
}
