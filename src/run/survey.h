/* Gathers from the system what the plan needs to know, and makes the plan. */
#pragma once

#include "plan/plan.h"

struct survey {
    struct machine machine;
    char *shim;
    struct plan_input input;
    struct plan plan;
};

/* The plan also passes the settings given in flags on to the command. */
void survey_make(struct survey *survey, const struct settings *settings,
                 const struct setting_flags *flags, char *const *command);
void survey_free(struct survey *survey);
