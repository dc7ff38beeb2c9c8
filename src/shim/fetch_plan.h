/* For a process that has the shim in LD_PRELOAD but was not started through the wrapper. */
#pragma once

#include "shim/guard.h"

/* Asks the wrapper for the plan, and applies it to the guard and to this process's environment. If
 * the guard is hidden from the program, that gets only the job counts. */
bool fetch_plan(struct guard *guard, bool is_hidden);
