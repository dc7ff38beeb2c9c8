/* posix_spawn looks for its program after the file actions, which may change the directory. */
#pragma once

#include <spawn.h>
#include <stdbool.h>

#define SPAWN_DIR_BYTES 40

/* The directory that the child will start in: "" if it is ours, or NULL if that cannot be told.
 * actions may be NULL. buffer has SPAWN_DIR_BYTES. */
const char *spawn_actions_find_dir(const posix_spawn_file_actions_t *actions, char *buffer);
