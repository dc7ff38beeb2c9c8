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

bool build_tool_offers_fifo(char *const *environment)
{
    const char *flags = environment_get(environment, "MAKEFLAGS");
    return flags && strstr(flags, "--jobserver-auth=fifo:");
}

/* The program that the command runs, which for `python -m` is the module. Sets its arguments. */
static const char *find_python_program(char *const *command, char *const **arguments)
{
    *arguments = command + (command[0] != NULL);
    if (!command[0] || !is_named(command[0], "python"))
        return !command[0] ? "" : is_named(command[0], "build") ? "" : command[0];
    for (char *const *word = command + 1; *word && (*word)[0] == '-'; word++) {
        if (text_starts_with(*word, "-m") && ((*word)[2] || word[1])) {
            *arguments = word + ((*word)[2] ? 1 : 2);
            return (*word)[2] ? *word + 2 : word[1];
        }
        word += word[1] && text_list_has("-W -X", " ", *word);
    }
    return "";
}

static bool is_build_module(const char *name)
{
    return strcmp(name, "build") == 0 || is_named(name, "pyproject-build");
}

bool build_tool_is_python_installer(char *const *command)
{
    char *const *arguments;
    const char *name = find_python_program(command, &arguments);
    return is_named(name, "pip") || is_named(name, "pipx") || is_named(name, "uv") ||
           is_named(name, "uvx") || is_build_module(name);
}

const char *build_tool_python_project(char *const *command)
{
    static const char WITH_VALUE[] =
        "-o --outdir --out-dir -C --config-setting --config-json --installer -p --python";
    char *const *word;
    const char *name = find_python_program(command, &word);
    if (is_named(name, "uv") && *word && strcmp(*word, "build") == 0)
        word++;
    else if (!is_build_module(name))
        return NULL;
    for (; *word && (*word)[0] == '-'; word++)
        word += word[1] && text_list_has(WITH_VALUE, " ", *word);
    return *word ? *word : ".";
}

bool build_tool_only_makes_wheels(char *const *command)
{
    if (build_tool_python_project(command))
        return true;
    char *const *word;
    const char *name = find_python_program(command, &word);
    if (!is_named(name, "pip") && !(is_named(name, "uv") && *word && strcmp(*word, "pip") == 0))
        return false;
    /* A file of requirements may hold an -e, and so may those that `uv pip sync` reads. */
    for (; *word; word++) {
        bool is_short = (*word)[0] == '-' && (*word)[1] != '-';
        if ((is_short && strchr("er", (*word)[1 + strspn(*word + 1, "UIqv")])) ||
            text_starts_with(*word, "--ed") || text_starts_with(*word, "--requirem") ||
            strcmp(*word, "sync") == 0)
            return false;
    }
    return true;
}

bool build_tool_is_bazel_build(char *const *command)
{
    if (!command[0] || !text_starts_with(text_basename(command[0]), "bazel"))
        return false;
    for (char *const *word = command + 1; *word && strcmp(*word, "--batch") != 0; word++)
        if (text_list_has("build test run coverage", " ", *word))
            return true;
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

static char *find_sccache_in(const char *text)
{
    AUTO_FREE char *copy = must(strdup(text));
    /* Shell text, one of CMake's lists, or an assignment on a command line. */
    for (char *rest = copy, *word; (word = strsep(&rest, " ;\"'="));)
        if (strcmp(text_basename(word), "sccache") == 0)
            return must(strdup(word));
    return NULL;
}

char *build_tool_named_sccache(char *const *command, char *const *environment)
{
    char *found = NULL;
    for (char *const *word = command; *word && !found; word++)
        if (strstr(*word, "sccache") && (word == command || strchr(*word, '=')))
            found = find_sccache_in(*word);
    for (char *const *entry = environment; entry && *entry && !found; entry++) {
        if (!strstr(*entry, "sccache"))
            continue;
        AUTO_FREE char *name = must(strndup(*entry, strcspn(*entry, "=")));
        if (is_launcher_variable(name))
            found = find_sccache_in(*entry + strlen(name));
    }
    return found;
}
