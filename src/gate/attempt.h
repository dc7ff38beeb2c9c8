/* One run of a supervisor's compiler, from its admission to the reason why it ended. */
#pragma once

#include "gate/interruption.h"
#include "gate/keeper.h"
#include "gate/recovery.h"
#include "gate/tenant.h"

struct attempt_input {
    struct tenant *tenant;
    const struct keeper_task *task;
    const struct recovery *recovery;
    struct interruption *interruption;
};

/* Returns once the compiler has ended, or could not be started; report says how. */
enum mishap attempt_run(const struct attempt_input *input, struct keeper_report *report);
