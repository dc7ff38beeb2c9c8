/* Plain text, for a terminal. */
#include "ctl/document/document.h"

#include "base/cleanup.h"
#include "base/number.h"

#include <string.h>

#define LABEL_WIDTH 11
#define FACT_WIDTH (80 - LABEL_WIDTH)
/* A longer cell pushes its own row aside, and not all the others. */
#define MAX_CELL_WIDTH 32

/* Lines break at spaces only, so that a path can still be copied. */
static void write_labelled(FILE *out, const char *label, const char *text)
{
    for (; *text; label = "") {
        size_t length = strlen(text);
        if (length > FACT_WIDTH) {
            const char *space = memrchr(text, ' ', FACT_WIDTH + 1);
            length = space && space > text ? (size_t)(space - text) : 1 + strcspn(text + 1, " ");
        }
        fprintf(out, "%-*s%.*s\n", LABEL_WIDTH, label, (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static void write_fact(FILE *out, const char *label, const char *text, bool is_verbatim)
{
    (void)is_verbatim;
    write_labelled(out, label, text);
}

static void write_paragraph(FILE *out, const char *text)
{
    fprintf(out, "%s\n", text);
}

/* The headings, if row is NULL. */
static void write_row(FILE *out, const struct table *table, const int *widths,
                      const struct row *row)
{
    for (size_t i = 0; i < table->column_count; i++)
        fprintf(out, "%s%*s", i || table->title ? "  " : "",
                table->columns[i].is_figure ? widths[i] : -widths[i],
                row ? row->cells.items[i] : table->columns[i].heading);
    if (table->name_heading)
        fprintf(out, "  %s", row ? row->name : table->name_heading);
    if (row && row->note)
        fprintf(out, "  (%s)", row->note);
    fputc('\n', out);
    if (row && row->detail)
        write_labelled(out, "", row->detail);
}

static void write_table(FILE *out, const struct table *table)
{
    AUTO_FREE int *widths = must(calloc(table->column_count, sizeof *widths));
    for (size_t i = 0; i < table->column_count; i++) {
        size_t width = strlen(table->columns[i].heading);
        for (size_t row = 0; row < table->row_count; row++)
            width = max_u64(width, strnlen(table->rows[row].cells.items[i], MAX_CELL_WIDTH));
        widths[i] = (int)width;
    }
    if (table->title)
        fprintf(out, "\n%s\n", table->title);
    write_row(out, table, widths, NULL);
    for (size_t row = 0; row < table->row_count; row++)
        write_row(out, table, widths, &table->rows[row]);
}

const struct format FORMAT_TEXT = {write_labelled, write_fact, write_paragraph, write_table};
