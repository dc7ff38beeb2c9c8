/* Gathers from the system what the plan needs to know, and makes the plan. */
#pragma once

#include "plan/plan.h"
#include "tools/identify.h"

struct context {
    struct machine machine;
    char *shim;
    char *path; /* of the command; NULL if there is none, or it cannot be run */
    struct program program;
    struct plan_input input;
    struct plan plan;
};

/* The plan also passes the settings given in flags on to the command. */
void context_make(struct context *context, const struct settings *settings,
                  const struct setting_flags *flags, char *const *command);
void context_free(struct context *context);
