/* Which running jobs are suspended, because memory would run out before any is freed. A suspension
 * loses no work, and takes effect without the job getting a CPU, which an exit does not. */
#pragma once

#include "policy/budget.h"

/* For the machine's budget. An order to evict a job outranks its suspension. */
void suspension_decide(const struct policy_view *view, const struct budget *budget,
                       struct policy_verdict *verdicts);
