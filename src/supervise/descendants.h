/* Signals and ends the calling process's own descendants, sparing those that have left its session.
 * The caller must be a child subreaper, so that orphans stay its descendants. */
#pragma once

#include <stdbool.h>

/* Returns whether there was any. */
bool reaper_signal_all(int number);

/* Kills and reaps them all, and returns whether daemons remain. */
bool reaper_kill_all(void);

/* Reaps children that have exited, and returns whether any remains. */
bool reaper_has_children(void);
