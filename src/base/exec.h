/* Becoming another program, and ending as a child did. */
#pragma once

/* Replaces this process, as execvp does. If it cannot, it says why and returns 126 or 127. */
int exec_program(const char *path, char *const *argv);

/* The exit status that a shell would give for a wait status. */
int exit_status_of(int wait_status);

/* Ends this process as the child with this wait status ended. A signal is raised again, so that
 * make and shells see it; PID 1 cannot signal itself and exits with 128 + n. */
_Noreturn void exit_like(int wait_status);
