/* What would become of the command as a job, for --explain. */
#pragma once

#include "run/context.h"

/* Fills in the job's handling and reason in the plan's input, if there is a command. */
void handling_note(struct context *context);
