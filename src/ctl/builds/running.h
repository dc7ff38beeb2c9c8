/* What the journal cannot tell, and the ledgers and the kernel can: whether a build still runs. */
#pragma once

#include "ctl/builds/builds.h"
#include "ledger/ledger.h"

struct live_jobs {
    struct ledger_entry *items; /* for the caller to free */
    size_t count;
};

/* Adds this user's jobs under every limit, since a build in a cgroup of its own, as with --confine,
 * has a ledger of its own. */
void live_jobs_add_all(struct live_jobs *jobs, const struct settings *settings);

/* Whether its process exists now, in this PID namespace. */
bool running_command_is_alive(const struct build_command *command);

/* Marks the jobs and commands that still run, and counts the kernel's kills up to now. */
void running_mark(struct builds *builds, const struct live_jobs *live);
