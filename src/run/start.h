/* The ways in which the wrapper execs another program. Each returns only on failure, with the
 * exit status. */
#pragma once

#include "plan/settings.h"
#include "run/handover.h"
#include "shim/rewrite.h"

int start_unguarded(const char *path, char *const *argv, char *const *environment);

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

/* Whether this process runs under preloads of the user's, which may falsify its clock or files. */
bool start_has_preloads(void);

/* Replaces this process by one without those, which then calls gate_run. */
void start_without_preloads(const struct handover *handover, const char *path, char *const *argv,
                            const struct settings *settings);
