/* The end of a build: its `finish` line in the journal, and its closing lines on stderr. */
#pragma once

#include "plan/settings.h"

/* status is the command's exit status, or UNKNOWN. */
void build_end(uint64_t status, const struct settings *settings);

/* For a parent of the command that has the build's process id, unless its buildguard is nested. */
void build_end_if_ours(uint64_t status, const struct settings *settings);

/* Where no shim will see the command exit, this leaves a process behind that calls build_end then.
 */
void build_end_watch(const struct settings *settings);
