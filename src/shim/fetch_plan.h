/* For a process that has the shim in LD_PRELOAD but was not started through the wrapper. */
#pragma once

#include "shim/guard.h"

/* Asks the wrapper for the plan, and applies it to this process's environment. */
bool fetch_plan(const struct guard *guard);
