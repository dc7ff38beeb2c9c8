/* Finds the files of this installation that users do not run, relative to the running program. */
#pragma once

/* The path of a file that is installed beside the shim, for the caller to free; NULL if absent. */
char *private_file_find(const char *name);
