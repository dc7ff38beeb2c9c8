/* Runs a driver whose stages are jobs of their own. The driver is no job: it never waits and is
 * never restarted. But like a job it gets a private TMPDIR, and it ends, with its stages and its
 * temporary files, when the build does. */
#pragma once

#include "tools/job.h"

/* Exits as the driver did. Returns only if that could not be started. */
void driver_run(const struct compiler_call *call, const struct job *job);
