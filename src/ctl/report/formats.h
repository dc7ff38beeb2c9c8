/* The forms that a report takes. */
#pragma once

#include "ctl/report/summary.h"

#include <stdio.h>

void report_text(FILE *out, const struct summary *summary);

void report_markdown(FILE *out, const struct summary *summary);

/* Writes printable text so that it stays text. */
void markdown_write_code(FILE *out, const char *text, bool is_in_table);

/* One line of --list; given NULL, the heading. */
void report_text_line(FILE *out, const struct summary *summary, int id_columns);

/* The totals, and with_jobs the lists of jobs too. */
json_t *report_json(const struct summary *summary, bool with_jobs);

json_t *report_json_all_jobs(const struct build *build);

/* Two output_writers for a struct summary. */
void report_html(FILE *out, const void *summary);
void report_trace(FILE *out, const void *summary);
