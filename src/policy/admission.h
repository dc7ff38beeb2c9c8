/* Decides which waiting jobs start. */
#pragma once

#include "policy/budget.h"
#include "policy/forecast.h"

/* Once this many later jobs have come and gone, no more may pass a waiter, so none starves. */
#define MAX_PASSES 128

/* Starts the waiters that fit, and gives the others their reason. The verdicts must hold the
 * forecast peaks. Jobs that it starts are counted into the budgets as live. */
void admission_decide(const struct forecaster *forecaster, struct budgets *budgets,
                      struct policy_state *state, struct policy_verdict *verdicts);
