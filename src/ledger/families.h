/* The families in the ledger, through which a job that ends teaches those that already wait.
 * Writers do not lock: a lesson lost to a race costs a little time at most. */
#pragma once

#include "ledger/ledger.h"
#include "tools/job_keys.h"

/* Brings the job's family in from history, unless the ledger has it. */
void lessons_recall(struct ledger *ledger, const char *state_dir, const struct job_keys *keys);

/* Adds a finished job's curve to its family, in the ledger and in history. */
void lessons_add(struct ledger *ledger, const char *state_dir, const struct job_keys *keys,
                 const struct curve *curve);
