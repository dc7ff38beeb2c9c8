/* Gathers from the system what the plan needs to know, and makes the plan. */
#pragma once

#include "plan/plan.h"
#include "run/coverage.h"
#include "tools/identify.h"

/* Called by this name, the wrapper runs ninja with the planned count. */
#define NINJA_LAUNCHER "buildguard-ninja"

struct context {
    struct machine machine;
    char *shim;
    char *path; /* of the command; NULL if there is none, or it cannot be run */
    struct program program;
    struct plan_input input;
    struct plan plan;
    struct coverage_gap gap;
    char *ninja_launcher;
};

/* The first step, which is all that a compiler needs: it fills in path, program, shim, and whether
 * the command is a job. */
void context_find_command(struct context *context, const struct settings *settings,
                          char *const *command);

/* The second step. The plan also passes the settings given in flags on to the command. */
void context_plan(struct context *context, const struct setting_flags *flags);

/* Both steps. */
void context_make(struct context *context, const struct settings *settings,
                  const struct setting_flags *flags, char *const *command);
void context_free(struct context *context);

/* Adds NAME=VALUE for each setting that a command must be told of. */
void context_list_settings(struct words *assignments, const struct settings *settings,
                           const struct setting_flags *flags);

/* Whether --task and --each can be done as the settings ask. If not, it says why. */
bool context_check_tasks(const struct context *context);
