/* Signals and ends the calling process's own descendants. Those that have left its session are
 * daemons, and are spared. The caller must be a child subreaper, so that orphans stay its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns whether there was any. */
bool descendants_signal(int number);

/* Reaps the children that have exited, and returns whether any remains, be it a daemon. */
bool descendants_remain(void);

/* Asks them to end, kills those that outlive the grace, and reaps them all. */
void descendants_end(uint64_t grace_ms);

/* For the processes that outlive a job, which nobody would run again. */
void descendants_restore_oom_scores(void);
