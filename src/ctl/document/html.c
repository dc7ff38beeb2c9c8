/* One page, which loads nothing and runs nothing. */
#include "ctl/document/document.h"

#include "base/cleanup.h"

#include <string.h>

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
    "dt, th, figcaption { color: #767676; font-weight: normal }\n"
    "dl { display: grid; grid-template-columns: 6.5em 1fr; margin: 2px 0 }\n"
    "dd { margin: 0 } figure { margin: 12px 0 } p { margin: 2px 0 } figcaption { font-size: 12px "
    "}\n"
    "section { overflow-x: auto } table { border-collapse: collapse; width: 100% }\n"
    "th, td { padding: 3px 8px; text-align: left; vertical-align: top;"
    " border-bottom: 1px solid #8883 }\n"
    "th:first-child { min-width: 10em } th:last-child { width: 30% } th { white-space: nowrap }\n"
    ".figure { text-align: right; white-space: nowrap; width: 5em }\n"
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

void html_write_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&'\"", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

static void write_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    html_write_text(out, text);
    fprintf(out, "</%s>", tag);
}

static void write_title(FILE *out, const char *label, const char *text)
{
    AUTO_FREE char *title = text_format("%s %s", label, text);
    fputs(HEAD, out);
    write_element(out, "title", title);
    write_element(out, "h1", title);
}

static void write_fact(FILE *out, const char *label, const char *text, bool is_verbatim)
{
    (void)is_verbatim;
    fprintf(out, "<dl><dt>%s</dt>", label);
    write_element(out, "dd", text);
    fputs("</dl>\n", out);
}

static void write_paragraph(FILE *out, const char *text)
{
    write_element(out, "p", text);
}

static const char *attributes(const struct column *column)
{
    return column->is_figure ? " class='figure'" : "";
}

static void write_row(FILE *out, const struct table *table, const struct row *row)
{
    fprintf(out, "<tr><td><i class='%s'></i>", row->swatch);
    html_write_text(out, row->name);
    for (size_t i = 0; i < table->column_count; i++) {
        fprintf(out, "</td><td%s>", attributes(&table->columns[i]));
        html_write_text(out, row->cells.items[i]);
    }
    fputs("</td>", out);
    write_element(out, "td", row->note ? row->note : "");
    if (row->detail) {
        fprintf(out, "</tr><tr><td colspan='%zu'>", table->column_count + 2);
        html_write_text(out, row->detail);
    }
    fputs("</tr>\n", out);
}

/* It needs a title and names. */
static void write_table(FILE *out, const struct table *table)
{
    fprintf(out, "<section><h2>%s</h2>\n<table><tr><th>%s</th>", table->title, table->name_heading);
    for (size_t i = 0; i < table->column_count; i++)
        fprintf(out, "<th%s>%s</th>", attributes(&table->columns[i]), table->columns[i].heading);
    fputs("<th>Note</th></tr>\n", out);
    for (size_t i = 0; i < table->row_count; i++)
        write_row(out, table, &table->rows[i]);
    fputs("</table></section>\n", out);
}

const struct format FORMAT_HTML = {write_title, write_fact, write_paragraph, write_table};
