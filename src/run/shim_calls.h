/* The wrapper's private options, through which the shim and Go's driver ask things of it. */
#pragma once

#include "plan/settings.h"
#include "run/handover.h"

bool shim_calls_include(int argc, char **argv);

/* Returns the exit status, unless it becomes another program. */
int shim_calls_serve(char **argv, struct handover *handover, struct settings *settings);
