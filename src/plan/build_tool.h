/* What a build tool's command line says about how it can be steered. Commands end in NULL and may
 * be empty. */
#pragma once

#include <stdbool.h>

bool build_tool_is_ninja(char *const *command);

/* Whether a ninja command line has a -j of its own. */
bool build_tool_ninja_has_jobs(char *const *command);

/* pip and uv, also as `python -m`. Their CMake back ends prefer ninja. */
bool build_tool_is_python_installer(char *const *command);

/* DIR of `cmake --build DIR`, or NULL. */
const char *build_tool_cmake_tree(char *const *command);

/* Whether a launcher variable names sccache, which then need not be on PATH. */
bool build_tool_launches_sccache(char *const *environment);
