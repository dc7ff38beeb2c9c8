/* What a build tool's command line says about how it can be steered. Commands end in NULL and may
 * be empty. */
#pragma once

#include <stdbool.h>

bool build_tool_is_ninja(char *const *command);

/* Whether a ninja command line has a -j of its own. */
bool build_tool_ninja_has_jobs(char *const *command);

/* Whether MAKEFLAGS offers a jobserver of the one kind that ninja uses. */
bool build_tool_offers_fifo(char *const *environment);

/* pip, uv and build, also as `python -m`. Their CMake back ends prefer ninja. */
bool build_tool_is_python_installer(char *const *command);

/* The project that `python -m build` or `uv build` is to build, or NULL for any other command. */
const char *build_tool_python_project(char *const *command);

/* Whether it is an installer that is sure to make no editable installation. */
bool build_tool_only_makes_wheels(char *const *command);

/* Whether it is a Bazel command that has its server run actions. */
bool build_tool_is_bazel_build(char *const *command);

/* DIR of `cmake --build DIR`, or NULL. */
const char *build_tool_cmake_tree(char *const *command);

/* sccache as the command or a launcher variable spells it, for the caller to free; or NULL. */
char *build_tool_named_sccache(char *const *command, char *const *environment);
