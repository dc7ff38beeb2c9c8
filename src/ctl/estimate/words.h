/* An estimate put into words, the same for the terminal and the page. The caller frees each text.
 */
#pragma once

#include "ctl/estimate/estimate.h"

/* Such as "8 GiB and 4 CPUs". */
char *estimate_name_machine(const struct prediction *prediction);

/* Its time, with a mark if jobs are spilled; or that the build would fail. */
char *estimate_describe_cell(const struct prediction *prediction);

/* The sentence that names the smallest machine that is nearly the fastest. */
char *estimate_describe_choice(const struct estimate *estimate);

/* Whether the build's own machine has too little memory or too much, if it ran to its end. */
char *estimate_advise(const struct estimate *estimate);

/* Adds a sentence for each thing that the journal lacks. */
void estimate_list_gaps(const struct estimate *estimate, struct words *sentences);

/* What the table's marks mean, and what it assumes. */
char *estimate_explain(const struct estimate *estimate);
