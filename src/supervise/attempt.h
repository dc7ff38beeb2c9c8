/* One run of a job, from its admission to the reason why it ended. */
#pragma once

#include "supervise/gated_job.h"
#include "supervise/outcome.h"

/* Returns once the compiler has ended, or could not be started; end says how. */
struct attempt_outcome attempt_run(struct gated_job *gated, const struct retries *retries,
                                   struct attempt_end *end);
