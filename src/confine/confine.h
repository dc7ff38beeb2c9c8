/* --confine: runs a command under a memory limit that the kernel enforces. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* buildguard-confine [CONFINE_IN_SCOPE] BYTES COMMAND... */
#define CONFINE_IN_SCOPE "--in-scope" /* systemd has been asked already */

/* Ends as the command does. It returns, with the exit status, only if nothing was run. */
int confine_run(uint64_t limit_bytes, char *const *command, bool in_scope);
