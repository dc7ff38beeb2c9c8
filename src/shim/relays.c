#include "shim/relays.h"

#include "config.h"
#include "shim/system.h"
#include "tools/identify.h"

/* A program that runs a command has it among its first words. */
#define MAX_WORDS 64

/* Each name of the list is followed by a blank. */
static bool is_listed(const char *path, const char *list)
{
    const char *name = string_basename(path);
    for (const char *item = list; *item; item = string_find(item, " ") + 1) {
        const char *rest = string_after(item, name);
        if (rest && *rest == ' ')
            return true;
    }
    return false;
}

bool relays_include(const char *path)
{
    /* "bazel" may be Bazelisk. The client that it downloads would warn of LD_PRELOAD. */
    if (string_find(path, "/bazelisk/downloads/"))
        return false;
    return is_listed(path,
                     "go mage bazel bazelisk sccache srun sbatch qsub bsub mpirun mpiexec ") ||
           is_listed(path, PACKAGE "ctl " PACKAGE "-confine " PACKAGE "-seccomp ") ||
           /* Bear and its helpers take posix_spawn straight from the C library. */
           is_listed(path, "bear ") || string_find(path, "/bear/wrapper") ||
           string_find(path, "/bear/intercept");
}

static bool is_build_tool(const char *word, const char *names)
{
    return relays_include(word) || tool_named(word, names) ||
           is_listed(word,
                     "sh bash busybox make gmake ninja samu cmake meson cargo just task uv "
                     "uvx pip python python3 pixi micromamba rattler-build buck2 " PACKAGE " ");
}

static bool is_program(const char *word)
{
    struct stat status;
    return string_find(word, "/") && system_may(word, X_OK) && system_stat(word, &status) &&
           S_ISREG(status.st_mode);
}

bool relays_include_static(const char *path, char *const *argv, const char *names)
{
    for (size_t i = 0; argv && argv[i] && i < MAX_WORDS; i++)
        if (is_build_tool(argv[i], names) || (i > 0 && is_program(argv[i])))
            return true;
    return is_build_tool(path, names);
}
