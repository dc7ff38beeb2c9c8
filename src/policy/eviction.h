/* Who is restarted before the kernel would kill. Part of the policy. */
#pragma once

#include "policy/budget.h"

/* Orders evictions until every pool has enough room, or room on its way. Returns whether it
 * ordered any. */
bool eviction_decide(const struct policy_view *view, const struct pools *pools,
                     uint64_t since_eviction_ms, struct policy_verdict *verdicts);
