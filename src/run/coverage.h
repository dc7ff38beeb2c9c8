/* Finds, before a build starts, what would keep its compilers from the gate. */
#pragma once

#include "plan/settings.h"

#include <stdbool.h>

struct coverage_gap {
    const char *text; /* the cause and its remedy; NULL if none is known */
    bool is_minor;    /* the command is unlikely to be a build, so this is not worth a warning */
};

/* path is the command's file, or NULL. */
struct coverage_gap coverage_find_gap(const char *path, char *const *command,
                                      const struct settings *settings);
