/* Explains a job that the kernel killed and that the gate can do no more for. */
#pragma once

#include "probe/machine.h"
#include "tools/job.h"

/* One line, for the caller to free. The machine's figures are to be from after the job's death. */
char *diagnosis_write(const struct job *job, uint64_t peak_bytes, const struct machine *machine,
                      bool ran_alone);
