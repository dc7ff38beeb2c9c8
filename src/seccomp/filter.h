/* The seccomp filter that reports each execve and execveat to a listener. */
#pragma once

#include <stdbool.h>

/* Whether the kernel can let an exec continue, and tell when the filter's last user has gone. */
bool filter_is_supported(void);

/* Puts this process and all that it starts under the filter, for good. Returns the listener's
 * descriptor, or a negative errno: EBUSY if there is a listener already. */
int filter_install(void);
