/* One run of a supervisor's compiler, from its admission to the reason why it ended. */
#pragma once

#include "supervise/cancel.h"
#include "supervise/gated_job.h"
#include "supervise/keeper.h"
#include "supervise/outcome.h"

struct attempt_input {
    struct tenant *tenant;
    const struct keeper_task *task;
    const struct recovery *recovery;
    struct interruption *interruption;
};

/* Returns once the compiler has ended, or could not be started; report says how. */
enum mishap attempt_run(const struct attempt_input *input, struct keeper_report *report);
