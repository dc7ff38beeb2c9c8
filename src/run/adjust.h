/* The two build tools whose command line the gate needs changed, wherever in a build they start. */
#pragma once

#include "plan/plan.h"

struct adjustment {
    const char *path;
    const struct plan *plan;
    char *const *environment;  /* the tool's */
    bool is_hidden;            /* the tool's environment is scrubbed, and must stay so */
    struct words *command;     /* edited in place */
    struct words *assignments; /* gets NAME=VALUE for each variable to change */
};

/* Returns a sentence on what was changed, or NULL. */
const char *adjust_command(const struct adjustment *adjustment);

/* Gives a bare `make -j` a count, since a queue of waiting jobs takes memory too. */
const char *adjust_make(const struct adjustment *adjustment);

/* Go's driver is static and makes raw system calls, so it is told to start its tools through us. */
const char *adjust_go(const struct adjustment *adjustment);

/* Whether it is a Go command that builds, and has a -toolexec of the user's. */
bool adjust_go_is_blocked(const char *path, char *const *command, char *const *environment);
