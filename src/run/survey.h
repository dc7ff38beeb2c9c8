/* Gathers from the system what the plan needs to know, and makes the plan. */
#pragma once

#include "plan/plan.h"
#include "plan/programs.h"

struct survey {
    struct machine machine;
    char *shim;
    char *path; /* of the command; NULL if there is none, or it cannot be run */
    enum program_kind kind;
    struct plan_input input;
    struct plan plan;
};

/* The plan also passes the settings given in flags on to the command. */
void survey_make(struct survey *survey, const struct settings *settings,
                 const struct setting_flags *flags, char *const *command);
void survey_free(struct survey *survey);

enum program_kind survey_identify(const char *path, const struct settings *settings);
