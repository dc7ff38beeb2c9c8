#include "plan/tool_config.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/size.h"
#include "base/text.h"
#include "plan/build_tool.h"

#include <string.h>

#define MAX_CONFIG_BYTES MIB
/* A compiler's or a script's command may have thousands of words. */
#define MAX_WORDS_EXAMINED 32

static char *read_config(const char *dir, const char *name)
{
    AUTO_FREE char *path = dir ? text_format("%s/%s", dir, name) : NULL;
    return path ? file_read(path, MAX_CONFIG_BYTES, NULL) : NULL;
}

/* Whether the key is given a value in any table. A wrong yes only leaves a variable unset, so this
 * need not parse TOML. */
static bool assigns(const char *toml, const char *key)
{
    AUTO_FREE char *copy = must(strdup(toml ? toml : ""));
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        line[strcspn(line, "#")] = '\0';
        if (strchr(line, '=') && text_list_has(line, " \t.,={\"'", key))
            return true;
    }
    return false;
}

static void read_cargo(struct tool_config *config, const char *dir, const char *name)
{
    AUTO_FREE char *toml = read_config(dir, name);
    config->cargo_has_jobs |= assigns(toml, "jobs");
    config->cargo_uses_sccache |= toml && strstr(toml, "sccache");
}

static void read_uv(struct tool_config *config, const char *dir, const char *name)
{
    AUTO_FREE char *toml = read_config(dir, name);
    config->uv_has_build_count |= assigns(toml, "concurrent-builds");
}

static void read_upwards(struct tool_config *config, const char *path)
{
    AUTO_FREE char *dir = realpath(path, NULL);
    for (char *end = dir ? strchr(dir, '\0') : NULL; end; end = strrchr(dir, '/')) {
        *end = '\0';
        read_cargo(config, dir, ".cargo/config.toml");
        read_cargo(config, dir, ".cargo/config");
        read_uv(config, dir, "uv.toml");
        read_uv(config, dir, "pyproject.toml");
    }
}

static void read_users(struct tool_config *config, char *const *environment)
{
    const char *home = environment_get(environment, "HOME");
    const char *cargo_home = environment_get(environment, "CARGO_HOME");
    AUTO_FREE char *usual_cargo_home = home ? text_format("%s/.cargo", home) : NULL;
    read_cargo(config, cargo_home ? cargo_home : usual_cargo_home, "config.toml");
    read_cargo(config, cargo_home ? cargo_home : usual_cargo_home, "config");
    read_uv(config, home, ".config/uv/uv.toml");
    read_uv(config, environment_get(environment, "XDG_CONFIG_HOME"), "uv/uv.toml");
    read_uv(config, "/etc", "uv/uv.toml");
    const char *uv_file = environment_get(environment, "UV_CONFIG_FILE");
    if (uv_file)
        read_uv(config, uv_file[0] == '/' ? "" : ".", uv_file);
}

/* scikit-build-core chooses ninja, and has the installer fetch one if the system has none. */
static bool is_built_by_ninja(const char *project)
{
    AUTO_FREE char *toml = read_config(project, "pyproject.toml");
    return toml && strstr(toml, "scikit_build_core.build");
}

static bool installs_with_ninja(char *const *command)
{
    const char *project = build_tool_python_project(command);
    if (project)
        return is_built_by_ninja(project);
    while (*command && strcmp(*command, "install") != 0 && strcmp(*command, "wheel") != 0)
        command++;
    bool any = false;
    for (; *command && command[1]; command++) {
        if (command[1][0] == '-')
            continue;
        if (!is_built_by_ninja(command[1]))
            return false;
        any = true;
    }
    return any;
}

struct tool_config tool_config_read(char *const *command, char *const *environment)
{
    AUTO_FREE char *sccache = file_find_program("sccache");
    AUTO_FREE char *named = build_tool_named_sccache(command, environment);
    struct tool_config config = {
        .may_use_sccache = sccache || named,
        .installs_with_ninja =
            build_tool_is_python_installer(command) && installs_with_ninja(command),
    };
    read_users(&config, environment);
    read_upwards(&config, ".");
    for (size_t i = 0; i < MAX_WORDS_EXAMINED && command[i]; i++) {
        if (file_is_directory(command[i]))
            read_upwards(&config, command[i]);
        /* These carry settings, or name a file of them. */
        if (text_starts_with(command[i], "--config") && !text_starts_with(command[i], "--config-s"))
            config.cargo_has_jobs = config.uv_has_build_count = true;
    }
    config.may_use_sccache |= config.cargo_uses_sccache;
    return config;
}
