/* The one option or size that would help a job that has failed, worded to follow "Try". Each is for
 * the caller to free. */
#pragma once

#include "supervise/gated_job.h"

/* For a job that ran out of memory. */
char *advice_for_unfit(struct gated_job *gated, bool ran_alone);

/* For one that failed by itself. NULL unless memory may have been the cause in a way that looks
 * like any other error: a refused allocation, or a kill where kills are not counted. */
char *advice_for_failed(struct gated_job *gated, int wait_status);
