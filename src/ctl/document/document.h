/* What a command has to say, written the same way for a terminal, a CI summary and a page. Texts
 * must be printable, and each format sees to it that they stay text. */
#pragma once

#include "base/text.h"

#include <stdio.h>

struct column {
    const char *heading;
    bool is_figure; /* else it is the user's text, such as a compiler's name */
};

struct row {
    struct words cells;
    char *name;         /* NULL if the table has no names */
    char *note;         /* a few words, or NULL */
    const char *detail; /* a paragraph, or NULL */
    const char *swatch; /* the class that gives its colour on a page */
};

/* A name may be of any length, so a terminal has it after the columns. */
struct table {
    const char *title;        /* or NULL */
    const char *name_heading; /* or NULL */
    const struct column *columns;
    size_t column_count;
    struct row *rows;
    size_t row_count;
    size_t omitted_count; /* of further rows */
};

struct format {
    void (*title)(FILE *out, const char *label, const char *text);
    void (*fact)(FILE *out, const char *label, const char *text, bool is_verbatim);
    void (*paragraph)(FILE *out, const char *text);
    void (*table)(FILE *out, const struct table *table);
};

extern const struct format FORMAT_TEXT, FORMAT_MARKDOWN, FORMAT_HTML;

struct document {
    FILE *out;
    const struct format *format;
};

/* A line such as "Limit  4 GiB". */
__attribute__((format(printf, 3, 4))) void
document_fact(const struct document *document, const char *label, const char *format, ...);

__attribute__((format(printf, 2, 3))) void document_paragraph(const struct document *document,
                                                              const char *format, ...);

/* Copies name and a cell for each column. The row stays in place until the next is added. */
struct row *table_add_row(struct table *table, const char *name, const char *const *cells);

/* Writes the table if it has rows, and frees them. */
void document_table(const struct document *document, struct table *table);

/* For an element or an attribute. */
void html_write_text(FILE *out, const char *text);
