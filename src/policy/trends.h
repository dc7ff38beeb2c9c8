/* What only a series of decisions shows: how fast memory is being used up, how late the supervisors
 * are, and whether memory pressure reveals a limit that cannot be read. */
#pragma once

#include "policy/budget.h"

/* Takes the view into the state, and completes the budgets with what follows from both. */
void trends_update(struct policy_state *state, const struct policy_view *view,
                   struct budgets *budgets);
