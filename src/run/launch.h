/* Runs the command: plans and execs it, or gates it if it is a compiler. It returns only on
 * failure, with the exit status. */
#pragma once

#include "run/handover.h"
#include "run/options.h"

int launch_command(struct handover *handover, const struct options *options,
                   const struct settings *settings);
