/* The one option or size that would help a job that has failed, worded to follow "Try". Each is for
 * the caller to free. */
#pragma once

#include "supervise/gated_job.h"

/* For a job that ran out of memory. */
char *advice_for_unfit(struct gated_job *gated, bool ran_alone);

/* For one that failed by itself. NULL unless it was near a limit that refuses allocations, since
 * that looks like any other error. */
char *advice_for_failed(struct gated_job *gated);
