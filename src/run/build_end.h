/* The end of a build: its `finish` line in the journal, and its closing lines on stderr.
 *
 * The wrapper execs the command, so it is the shim that sees the exit and calls build_end. Where
 * the wrapper stays as the command's parent anyway, it does so itself. A static command has
 * neither, and gets a watcher, which cannot learn its exit status. */
#pragma once

#include "plan/settings.h"

typedef void report_printer(const struct settings *settings);

/* status is the command's exit status, or UNKNOWN. print_report, unless NULL, is called when the
 * journal is complete, and before the closing lines. */
void build_end(uint64_t status, const struct settings *settings, report_printer *print_report);

/* Whether this parent of the command has the build's process id. It has not if it is nested. */
bool build_end_is_ours(void);

/* Where no shim will see the command exit, this leaves a process behind that calls build_end then.
 */
void build_end_watch(const struct settings *settings);
