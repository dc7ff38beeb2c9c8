#include "ctl/live/live_jobs.h"

#include "base/cleanup.h"
#include "base/libc.h"

#include <string.h>

static void add_ledger(const struct ledger *ledger, void *context)
{
    struct live_jobs *jobs = context;
    size_t count;
    AUTO_FREE struct ledger_entry *entries = ledger_list(ledger, &count);
    jobs->items = must(reallocarray(jobs->items, jobs->count + count + 1, sizeof *entries));
    memcpy(jobs->items + jobs->count, entries, count * sizeof *entries);
    jobs->count += count;
}

void live_jobs_add_all(struct live_jobs *jobs, const struct settings *settings)
{
    ledger_for_each(settings, add_ledger, jobs);
}
