/* Asking systemd for a cgroup of our own, where the caller's cannot be divided. */
#pragma once

/* Replaces this process by argv, alone in a new delegated scope. If systemd will not give one, it
 * returns the reason, for the caller to free. */
char *systemd_exec_in_scope(char *const *argv);
