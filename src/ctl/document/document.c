#include "ctl/document/document.h"

#include "base/cleanup.h"

#include <stdarg.h>
#include <string.h>

void document_fact(const struct document *document, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    document->format->fact(document->out, label, text, false);
}

void document_paragraph(const struct document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    document->format->paragraph(document->out, text);
}

struct row *table_add_row(struct table *table, const char *name, const char *const *cells)
{
    table->rows = must(reallocarray(table->rows, table->row_count + 1, sizeof *table->rows));
    struct row *row = &table->rows[table->row_count++];
    *row = (struct row){.name = name ? must(strdup(name)) : NULL};
    for (size_t i = 0; i < table->column_count; i++)
        words_add(&row->cells, cells[i]);
    return row;
}

void document_table(const struct document *document, struct table *table)
{
    if (table->row_count)
        document->format->table(document->out, table);
    if (table->omitted_count)
        document_paragraph(document, "and %zu more", table->omitted_count);
    for (size_t i = 0; i < table->row_count; i++) {
        words_free(&table->rows[i].cells);
        free(table->rows[i].name);
        free(table->rows[i].note);
    }
    free(table->rows);
}
