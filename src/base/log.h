/* The file that --log names: a line for each decision, from every process of a build. */
#pragma once

#include <stdbool.h>

/* path must last as long as the process. NULL, the default, keeps no log. */
void log_set_file(const char *path);

/* Appends "[TIME PID] text" in one write. It keeps errno, and a line that cannot be written is
 * dropped. A disk may be slow, so never call it between a running job and its eviction. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Logs "cannot ACTION PATH: CAUSE (errno N)", and returns -error. */
int log_failure(const char *action, const char *path, int error);

/* Returns 0 if the log can be appended to, or a negative errno. */
int log_check(void);
