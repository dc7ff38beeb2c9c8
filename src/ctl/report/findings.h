/* A summary put into words, the same for the terminal and the page. */
#pragma once

#include "ctl/report/summary.h"

/* Adds the overview to lines, as pairs of a label and its text. */
void findings_list(const struct summary *summary, struct words *lines);

/* Whether the text under this label is all the user's, such as a path. */
bool findings_is_verbatim(const char *label);

struct section {
    const char *title;
    const struct job_list *jobs;
    bool has_diagnoses;
    bool counts_rest; /* whether to say how many jobs are not shown */
};

#define SECTION_TOTAL 5

/* The lists of jobs, in the order in which to show them. */
struct section findings_section(const struct summary *summary, size_t index);

/* What is unusual about a job, such as "failed with status 1", or ""; for the caller to free. */
char *findings_job_note(const struct build_job *job);
