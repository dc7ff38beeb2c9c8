/* The changes that a plan makes to the environment, and the record that tells a later buildguard
 * which values were injected and which are the user's. */
#pragma once

#include "base/text.h"

#include <stdint.h>

struct variables {
    struct words set;   /* NAME=VALUE */
    struct words unset; /* names */
    struct words kept;  /* NAME=VALUE that the user chose, where the plan had a value too */
};

/* The value of name unless it is unset, empty, or still what an outer buildguard injected. */
const char *variables_users_value(char *const *environment, const char *name);

/* Whether an outer buildguard has injected this NAME=VALUE. */
bool variables_is_injected(char *const *environment, const char *assignment);

/* Sets name to count unless the user has set it. UNKNOWN withdraws an outer buildguard's value. */
void variables_inject(struct variables *variables, char *const *environment, const char *name,
                      uint64_t count);

/* Sets the record of what is injected. Call it after the last variables_inject. */
void variables_record(struct variables *variables, char *const *environment);

/* Puts shim at the end of LD_PRELOAD, in place of any other copy of it; NULL only removes those. */
void variables_preload(struct variables *variables, char *const *environment, const char *shim);

void variables_free(struct variables *variables);
