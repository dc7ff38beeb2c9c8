/* Starts nvcc with the guard in force inside it, so that each of its stages is a job. */
#pragma once

#include "plan/settings.h"
#include "run/handover.h"
#include "tools/table.h"

/* Exits as nvcc does. Returns if the program is none that can be taken apart, or if this fails. */
void stages_run(const struct handover *handover, const char *path, char *const *argv,
                const struct tool *tool, const struct settings *settings);
