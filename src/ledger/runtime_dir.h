/* The private directory in which one user's supervisors meet. */
#pragma once

#include "plan/settings.h"

#define RUNTIME_DIR_CHOICES 4

/* The directory for a choice, the preferred one first, for the caller to free. NULL, with errno
 * set, where that choice does not exist or is not a directory of ours that others cannot write to.
 * With create, such a failure is logged. */
char *runtime_dir(const struct settings *settings, int choice, bool create);
