/* An estimate put into words, the same for the terminal and the page. */
#pragma once

#include "ctl/document/document.h"
#include "ctl/estimate/estimate.h"

/* Such as "8 GiB and 4 CPUs"; for the caller to free. */
char *estimate_name_machine(const struct prediction *prediction);

/* Its time, with a mark if jobs are spilled, or that the build would fail; for the caller to free.
 */
char *estimate_describe_cell(const struct prediction *prediction);

/* Whether the build's own machine has too little memory or too much, if it ran to its end. */
void estimate_write_advice(const struct document *page, const struct estimate *estimate);

/* Adds a sentence for each thing that the journal lacks. */
void estimate_list_gaps(const struct estimate *estimate, struct words *sentences);

/* What follows the table: the machine to choose, what the marks mean, and what it assumes. */
void estimate_write_findings(const struct document *page, const struct estimate *estimate);
