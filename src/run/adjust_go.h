/* Go's driver is static and makes raw system calls, so it is told to start its tools through us,
 * wherever in a build it is run. */
#pragma once

#include "base/text.h"

/* Edits command if it is Go's, and then returns a sentence on the change; otherwise NULL. is_hidden
 * says that Go's environment is scrubbed, and must stay so. */
const char *adjust_go(const char *path, struct words *command, char *const *environment,
                      bool is_hidden);

/* Whether it is a Go command that builds, and has a -toolexec of the user's. */
bool adjust_go_is_blocked(const char *path, char *const *command, char *const *environment);
