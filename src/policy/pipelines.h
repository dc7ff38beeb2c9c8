/* The stages of a pipeline wait for one another, so none may wait for another's memory. */
#pragma once

#include "policy/policy.h"

/* After admission: starts a waiter that only the running stages of its own pipeline hold back. */
void pipelines_admit(const struct policy_view *view, struct policy_verdict *verdicts);
