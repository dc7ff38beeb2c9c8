#include "plan/build_tool.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/text.h"

#include <string.h>

/* Also with a version, as in pip3.11. */
static bool is_named(const char *path, const char *name)
{
    const char *base = text_basename(path);
    if (!text_starts_with(base, name))
        return false;
    const char *version = base + strlen(name);
    return !version[strspn(version, "0123456789.")];
}

bool build_tool_is_ninja(char *const *command)
{
    return command[0] && text_list_has("ninja ninja-build samu", " ", text_basename(command[0]));
}

bool build_tool_ninja_has_jobs(char *const *command)
{
    for (char *const *word = command + 1; *word && strcmp(*word, "--") != 0; word++) {
        if ((*word)[0] != '-' || (*word)[1] == '-')
            continue;
        const char *takes_value = strpbrk(*word, "Cdfjkltw");
        if (takes_value && *takes_value == 'j')
            return true;
        if (takes_value && !takes_value[1] && word[1])
            word++;
    }
    return false;
}

static bool is_installer(const char *name)
{
    return is_named(name, "pip") || is_named(name, "pipx") || is_named(name, "uv") ||
           is_named(name, "uvx");
}

bool build_tool_is_python_installer(char *const *command)
{
    if (!command[0] || !is_named(command[0], "python"))
        return command[0] && is_installer(command[0]);
    for (char *const *word = command + 1; *word && (*word)[0] == '-'; word++) {
        if (text_starts_with(*word, "-m"))
            return (*word)[2] ? is_installer(*word + 2) : word[1] && is_installer(word[1]);
        word += word[1] && text_list_has("-W -X", " ", *word);
    }
    return false;
}

const char *build_tool_cmake_tree(char *const *command)
{
    bool builds = command[0] && is_named(command[0], "cmake") && command[1] &&
                  strcmp(command[1], "--build") == 0;
    return builds ? command[2] : NULL;
}

static bool is_launcher_variable(const char *name)
{
    return text_ends_with(name, "_LAUNCHER") || text_ends_with(name, "RUSTC_WRAPPER") ||
           text_list_has("CC CXX PYTORCH_NVCC", " ", name);
}

bool build_tool_launches_sccache(char *const *environment)
{
    for (char *const *entry = environment; entry && *entry; entry++) {
        if (!strstr(*entry, "sccache"))
            continue;
        AUTO_FREE char *copy = must(strdup(*entry));
        char *rest = copy;
        if (!is_launcher_variable(strsep(&rest, "=")))
            continue;
        /* Shell text, or one of CMake's lists. */
        for (const char *word; (word = strsep(&rest, " ;\"'"));)
            if (strcmp(text_basename(word), "sccache") == 0)
                return true;
    }
    return false;
}
