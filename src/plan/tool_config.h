/* What the configuration files of build tools say. A variable beats those files, so the plan must
 * know of a choice that was made there, or it would outvote the user. */
#pragma once

#include <stdbool.h>

struct tool_config {
    bool cargo_has_jobs; /* build.jobs */
    bool cargo_uses_sccache;
    bool may_use_sccache;     /* which, before 0.12, hashes every CARGO_ variable */
    bool uv_has_build_count;  /* concurrent-builds */
    bool installs_with_ninja; /* the command installs only local projects that CMake builds with
                                 ninja */
};

/* Looks where the tools would: in and above the working directory and each directory that the
 * command names, and in the user's own configuration. The command ends in NULL. */
struct tool_config tool_config_read(char *const *command, char *const *environment);
