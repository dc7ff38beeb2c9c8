/* Who starts. Part of the policy. */
#pragma once

#include "gate/forecast.h"
#include "gate/pool.h"

/* Starts the waiters that fit, and gives the others their reason. The verdicts must hold the
 * forecast peaks. Jobs that it starts are counted into the pools as live. */
void admission_decide(const struct forecaster *forecaster, struct pools *pools,
                      uint64_t since_eviction_ms, struct policy_verdict *verdicts);
