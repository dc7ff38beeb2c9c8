/* Hands over to the helper programs behind --confine and --seccomp, which keep libcgroup and
 * libseccomp out of the wrapper. An exec returns only on failure, with the exit status. */
#pragma once

#include "run/handover.h"
#include "run/options.h"

/* Whether each mode that the settings ask for was built. Says which was not. */
bool modes_are_installed(const struct settings *settings);

/* Runs `buildguard-confine BYTES BUILDGUARD -- COMMAND...`, so that the plan is made inside. */
int modes_exec_confine(struct handover *handover, const struct options *options,
                       const struct settings *settings);

/* Runs `buildguard-seccomp SHIM COMMAND...` with the plan. Without a shim that word is empty. */
int modes_exec_seccomp(const struct handover *handover, const char *shim, char *const *command);
