/* The one rule for telling whether a program is a compiler, shared by the wrapper, the shim and
 * --seccomp. It allocates nothing and calls only syscall(), so it is safe between vfork and exec.
 */
#pragma once

#include "tools/table.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

enum program_role {
    PROGRAM_MISSING, /* no file that can be run */
    PROGRAM_OTHER,
    PROGRAM_FRONT, /* a cache, or a script with a compiler's name: it starts the real compiler */
    PROGRAM_COMPILER,
};

struct program {
    enum program_role role;
    const struct tool *tool; /* NULL unless the role is FRONT or COMPILER */
    char resolved[PATH_MAX]; /* the path without links */
};

/* extra_names is the --compiler list as typed, or NULL. It may change errno. */
void program_identify(struct program *program, const char *path, const char *extra_names);

/* The same, but `ld.so [OPTION]... COMPILER` is taken for that compiler. argv may be NULL. */
void program_identify_command(struct program *program, const char *path, char *const *argv,
                              const char *extra_names);

/* If path is a dynamic loader that argv asks to run a program, that word's index. Else 0. */
size_t program_count_loader_words(const char *path, char *const *argv);

/* Whether a program of this name is in a --compiler list. */
bool program_is_listed(const char *name, const char *list);

/* Writes path without links to resolved, which has PATH_MAX bytes. False if there is no file. */
bool program_resolve(const char *path, char *resolved);

/* The row for a path by its name alone, or NULL. */
const struct tool *tool_named(const char *path, const char *extra_names);
