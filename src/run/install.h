/* Finds the other parts of this installation, by their place relative to the running program. */
#pragma once

#include "plan/settings.h"

/* The path of this program, for the caller to free; NULL without /proc. */
char *install_find_self(void);

/* The name under which to preload the shim, for the caller to free; NULL if there is no shim. It
 * makes the link that this name needs where the package could not hold one. */
char *install_find_shim(const struct settings *settings);

/* A link to this program whose name ends in name, for the caller to free; or NULL. It lasts only as
 * long as the runtime directory. */
char *install_link_self(const struct settings *settings, const char *name);
