/* Decides which running jobs are stopped and queued again, before the kernel would kill one. */
#pragma once

#include "policy/budget.h"

/* Orders evictions until every budget has enough headroom, counting what the victims will free.
 * Returns whether it ordered any. */
bool eviction_decide(const struct policy_view *view, const struct budgets *budgets,
                     uint64_t since_eviction_ms, struct policy_verdict *verdicts);
