/* The ways in which the wrapper becomes another program. Each returns only on failure, with the
 * exit status. */
#pragma once

#include "plan/settings.h"
#include "run/handover.h"
#include "shim/rewrite.h"
#include "tools/job.h"

/* Execs a program that is no job, with the guard in force below it. It sees only environment, and
 * the guard carries this process's own BUILDGUARD_ variables. shim may be NULL. */
int start_guarded(const char *shim, const char *path, char *const *argv, char *const *environment);

/* The same, but start is called with the finished environment, in place of the exec. */
void start_guarded_by(exec_function *start, const char *shim, const char *path, char *const *argv,
                      char *const *environment);

/* For the build's command. Without a shim to carry them, it has to see our variables. */
int start_planned(const struct handover *handover, const char *shim, char *const *command);

/* For a helper of ours, which calls handover_receive or passes its environment on. */
int start_helper(const struct handover *handover, char *const *argv);

/* Supervises a compiler, or execs it if it is no job or the gate cannot be set up. */
int start_job(const struct handover *handover, const char *path, char *const *argv,
              const struct tool *tool, const struct settings *settings);

/* Whether the tool is being used to run other programs, as in `mold -run make`. */
bool start_is_build(const struct compiler_call *call);

/* Whether this process runs under preloads of the user's, which may falsify its clock or files. */
bool start_has_preloads(void);

/* Replaces this process by one without those, which then calls start_job. */
void start_without_preloads(const struct handover *handover, const char *path, char *const *argv,
                            const struct settings *settings);
