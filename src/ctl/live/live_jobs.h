/* The jobs that are in the gate now, read from the ledgers. */
#pragma once

#include "ledger/ledger.h"

struct live_jobs {
    struct ledger_entry *items; /* for the caller to free */
    size_t count;
};

/* Adds this user's jobs under every limit, since a build in a cgroup of its own, as with --confine,
 * has a ledger of its own. */
void live_jobs_add_all(struct live_jobs *jobs, const struct settings *settings);
