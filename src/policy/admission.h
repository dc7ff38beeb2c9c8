/* Who starts. Part of the policy. */
#pragma once

#include "policy/budget.h"
#include "policy/forecast.h"

/* A job that has been restarted this often waits until it is the oldest, which is not evicted. */
#define ADMISSION_MAX_RESTARTS 4

/* Once this many later jobs have come and gone, no more may pass a waiter. */
#define ADMISSION_MAX_PASSES 128

/* Starts the waiters that fit, and gives the others their reason. The verdicts must hold the
 * forecast peaks. Jobs that it starts are counted into the pools as live. */
void admission_decide(const struct forecaster *forecaster, struct pools *pools,
                      uint64_t since_eviction_ms, struct policy_verdict *verdicts);
