/* GitHub's Markdown, for the summary page of a CI job. */
#include "ctl/document/document.h"

#include "base/cleanup.h"
#include "base/number.h"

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
static void write_code(FILE *out, const char *text, bool is_in_table)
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
            write_code(out, word, is_in_table);
        fputs(rest ? " " : "", out);
    }
}

static void write_title(FILE *out, const char *label, const char *text)
{
    fprintf(out, "### %s ", label);
    write_prose(out, text, false);
    fputs("\n\n", out);
}

static void write_fact(FILE *out, const char *label, const char *text, bool is_verbatim)
{
    fprintf(out, "- **%s:** ", label);
    (is_verbatim ? write_code : write_prose)(out, text, false);
    fputc('\n', out);
}

static void write_paragraph(FILE *out, const char *text)
{
    fputc('\n', out);
    write_prose(out, text, false);
    fputc('\n', out);
}

static void write_row(FILE *out, const struct table *table, const struct row *row)
{
    fputs("| ", out);
    write_code(out, row->name, true);
    for (size_t i = 0; i < table->column_count; i++) {
        fputs(" | ", out);
        if (table->columns[i].is_figure)
            fputs(row->cells.items[i], out);
        else
            write_code(out, row->cells.items[i], true);
    }
    fputs(" | ", out);
    write_prose(out, row->note ? row->note : "", true);
    fputs(" |\n", out);
}

/* It needs a title and names. */
static void write_table(FILE *out, const struct table *table)
{
    fprintf(out, "\n#### %s\n\n| %s |", table->title, table->name_heading);
    for (size_t i = 0; i < table->column_count; i++)
        fprintf(out, " %s |", table->columns[i].heading);
    fputs(" Note |\n|---|", out);
    for (size_t i = 0; i < table->column_count; i++)
        fputs(table->columns[i].is_figure ? "--:|" : "---|", out);
    fputs("---|\n", out);
    for (size_t i = 0; i < table->row_count; i++)
        write_row(out, table, &table->rows[i]);
    for (size_t i = 0; i < table->row_count; i++) {
        if (table->rows[i].detail) {
            fputs("\n> ", out);
            write_code(out, table->rows[i].detail, false);
            fputc('\n', out);
        }
    }
}

const struct format FORMAT_MARKDOWN = {write_title, write_fact, write_paragraph, write_table};
