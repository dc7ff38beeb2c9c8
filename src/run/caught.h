/* The wrapper's private modes, through which the shim and Go's driver hand it programs. These
 * return only on failure, with the exit status. */
#pragma once

#include "plan/settings.h"
#include "run/handover.h"

/* For a compiler or a build tool that the shim has caught; argv is the program's own. */
int caught_by_shim(struct handover *handover, const char *path, char *const *argv,
                   const struct settings *settings);

/* For any of the tools that Go's driver runs. */
int caught_from_go(struct handover *handover, char *const *command,
                   const struct settings *settings);
