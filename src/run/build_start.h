/* The start of a build: its `begin` line in the journal, and the variables that name it. */
#pragma once

#include "plan/export.h"
#include "run/context.h"

/* Whether this is the outermost buildguard that runs a command. */
bool build_start_is_due(void);

/* For this process, which is about to become the command. It sets the variables. */
void build_start(const struct context *context, char *const *command);

/* For --print-env: the commands of a script or a CI job become the steps of one build. It adds the
 * variable to the plan's. */
void build_start_steps(struct context *context, const struct export_format *format);
