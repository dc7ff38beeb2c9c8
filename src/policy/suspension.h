/* Which running jobs are suspended, because memory would run out before any is freed. A suspension
 * loses no work, and takes effect without the job getting a CPU, which an exit does not. */
#pragma once

#include "policy/budget.h"

/* The verdicts must hold the forecast peaks. An order to evict outranks a suspension. */
void suspension_decide(const struct policy_view *view, const struct budgets *budgets,
                       struct policy_verdict *verdicts);
