/* Runs one compiler under the gate, from the queue to its last attempt. */
#pragma once

#include "plan/settings.h"
#include "tools/job.h"

/* As job_classify, but it also allows for --idempotent, this process's streams and /proc. */
void supervisor_classify(struct job *job, const struct compiler_call *call,
                         const struct settings *settings);

/* Ends the process as the compiler ended. It returns instead, with nothing changed, when the
 * command is no job or the gate cannot be set up: the caller then just execs it. */
void supervisor_run(const struct compiler_call *call, const struct settings *settings);
