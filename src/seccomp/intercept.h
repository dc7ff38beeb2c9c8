/* --seccomp: runs a command with the execs of its compilers held until the gate admits them. */
#pragma once

/* Ends as the command does. It returns, with the exit status, only if that could not be run. */
int intercept_run(const char *shim, char *const *command);
