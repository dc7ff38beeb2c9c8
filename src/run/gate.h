/* Runs a compiler under the gate: as one job or, for nvcc, with each of its stages as one. */
#pragma once

#include "plan/settings.h"
#include "run/handover.h"
#include "tools/table.h"

/* Exits as the compiler does, or execs it if it is no job or the gate cannot be set up. Returns
 * only on failure, with the exit status. */
int gate_run(const struct handover *handover, const char *path, char *const *argv,
             const struct tool *tool, const struct settings *settings);

/* Whether the program is an nvcc that the shim can follow to its stages. */
bool gate_follows_stages(const char *path, const struct tool *tool,
                         const struct settings *settings);
