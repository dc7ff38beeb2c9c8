/* Tasks: commands that are gated although they are no compilers, such as tests and generators.
 * Nothing is known about them, so their arguments are not read and none of their files is removed.
 */
#pragma once

#include "tools/job.h"

/* The row for what --task and --each gate. */
extern const struct tool TASK_TOOL;

void task_classify(struct job *job, const struct compiler_call *call);

/* Makes a job that has been classified a task, whose siblings are the other runs of its program. */
void task_describe(struct job *job, const struct compiler_call *call);

/* For --idempotent: the user vouches that a task or a --compiler program may be run again. */
void task_declare_idempotent(struct job *job, const struct compiler_call *call);

/* The value of VARIABLE_RUNNER for a runner that has this command and process id. */
char *task_describe_runner(char *const *command, long pid);
