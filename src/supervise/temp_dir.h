/* A TMPDIR of the attempt's own, for the few commands that leave their temporary files behind when
 * they are asked to end. Whatever is in it is then certainly the attempt's. */
#pragma once

#include <stdbool.h>

/* Makes it inside the one that the job would use. Returns it for the caller to free, or NULL. */
char *temp_dir_make(char *const *environment);

/* For a job that has succeeded: moves what it meant to keep, such as clang's -ftime-trace, to where
 * it would have been. */
void temp_dir_move_up(const char *dir);

/* Without with_content it stays if it holds anything, such as the files for a bug report. */
void temp_dir_remove(const char *dir, bool with_content);

/* Whether the usual temporary directory has little room, even with a failed job's files gone. */
bool temp_dir_is_nearly_full(char *const *environment);

/* Whether a path without links leads to a file in dir or, if that is NULL, in the usual one. */
bool temp_dir_holds(const char *dir, const char *path);
