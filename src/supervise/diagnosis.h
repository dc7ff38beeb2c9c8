/* What users are told of a job that has failed or was spilled. The caller frees each text. */
#pragma once

#include "supervise/gated_job.h"

/* The one option or size that would help a job that ran out of memory, worded to follow "Try". */
char *diagnosis_advise_unfit(struct gated_job *gated, bool ran_alone);

/* For one that failed by itself. NULL unless memory may have been the cause in a way that looks
 * like any other error: a refused allocation, or a kill where kills are not counted. */
char *diagnosis_advise_failed(struct gated_job *gated, int wait_status);

/* One line on a job that the gate can do no more for. ran_alone: nothing else in its ledger ran
 * beside it. */
char *diagnosis_write(struct gated_job *gated, bool ran_alone, const char *advice);

/* Likewise, the line for a job that has run to its end with its heap in a file. */
char *diagnosis_write_spilled(struct gated_job *gated);
