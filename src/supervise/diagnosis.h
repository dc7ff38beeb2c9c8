/* Explains a job that the kernel killed and that the gate can do no more for. */
#pragma once

#include "supervise/gated_job.h"

/* One line, for the caller to free. ran_alone: nothing else in its ledger ran beside it. */
char *diagnosis_write(struct gated_job *gated, bool ran_alone, const char *advice);

/* Likewise, the line for a job that has run to its end with its heap in a file. */
char *diagnosis_write_spilled(struct gated_job *gated);
