/* Starts nvcc with the guard in force inside it, so that each of its stages is a job. */
#pragma once

#include "plan/settings.h"
#include "run/handover.h"
#include "tools/table.h"

/* Whether the program is an nvcc that the shim can follow to its stages. */
bool stages_are_jobs(const char *path, const struct tool *tool, const struct settings *settings);

/* Exits as nvcc does. Returns if it is to be one job or none, or if this fails. */
void stages_run(const struct handover *handover, const char *path, char *const *argv,
                const struct tool *tool, const struct settings *settings);
