/* The forms that a report takes. */
#pragma once

#include "ctl/report/summary.h"

#include <stdio.h>

void report_text(FILE *out, const struct summary *summary);
void report_markdown(FILE *out, const struct summary *summary);

/* The totals, and with_jobs the lists of jobs too. */
json_t *report_json(const struct summary *summary, bool with_jobs);
json_t *report_json_all_jobs(const struct build *build);

/* Two output_writers for a struct summary. */
void report_html(FILE *out, const void *summary);
void report_trace(FILE *out, const void *summary);

/* What is unusual about a job, such as "failed with status 1", for the caller to free; or NULL. */
char *report_job_note(const struct build_job *job);
