#include "run/coverage.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/size.h"
#include "config.h"
#include "plan/build_tool.h"
#include "plan/shim_names.h"
#include "plan/tool_config.h"
#include "probe/process.h"
#include "run/adjust_go.h"
#include "shim/guard.h"
#include "shim/image.h"

#include <string.h>
#include <sys/stat.h>

#define MAX_PROC_FILE_BYTES (16 * MIB)

static char *read_proc_file(pid_t pid, const char *name, size_t *length)
{
    AUTO_FREE char *path = text_format("/proc/%d/%s", pid, name);
    return file_read(path, MAX_PROC_FILE_BYTES, length);
}

static struct words read_environment(pid_t pid)
{
    struct words environment = {0};
    size_t length = 0;
    AUTO_FREE char *entries = read_proc_file(pid, "environ", &length);
    for (size_t at = 0; entries && at < length; at += strlen(entries + at) + 1)
        words_add(&environment, entries + at);
    return environment;
}

static bool is_unguarded(pid_t pid)
{
    AUTO_FREE char *maps = read_proc_file(pid, "maps", NULL);
    AUTO_WORDS struct words environment = read_environment(pid);
    return maps && (!strstr(maps, SHIM_FILE) || guard_is_off_in(environment.items));
}

static bool has_same_value(char *const *environment, const char *name)
{
    const char *theirs = environment_get(environment, name), *ours = environment_get(environ, name);
    return theirs && ours ? strcmp(theirs, ours) == 0 : theirs == ours;
}

/* The one that our clients would talk to. */
static bool is_sccache_server(pid_t pid, const char *name)
{
    if (strcmp(name, "sccache") != 0)
        return false;
    AUTO_WORDS struct words environment = read_environment(pid);
    return environment_get(environment.items, "SCCACHE_START_SERVER") &&
           has_same_value(environment.items, "SCCACHE_SERVER_PORT") &&
           has_same_value(environment.items, "SCCACHE_SERVER_UDS");
}

/* It calls itself bazel(WORKSPACE), and works in the root of that workspace. */
static bool is_bazel_server(pid_t pid, const char *name)
{
    if (!text_starts_with(name, "bazel("))
        return false;
    AUTO_FREE char *link = text_format("/proc/%d/cwd", pid);
    AUTO_FREE char *workspace = realpath(link, NULL);
    AUTO_FREE char *here = getcwd(NULL, 0);
    return workspace && here && text_starts_with(here, workspace) &&
           strchr("/", here[strlen(workspace)]);
}

struct server_search {
    bool (*is_server)(pid_t pid, const char *name);
    bool found;
};

static void visit(pid_t pid, void *context)
{
    struct server_search *search = context;
    AUTO_FREE char *dir = text_format("/proc/%d", pid);
    struct stat status;
    if (search->found || stat(dir, &status) != 0 || status.st_uid != geteuid())
        return;
    AUTO_FREE char *argv0 = read_proc_file(pid, "cmdline", NULL);
    search->found = argv0 && search->is_server(pid, text_basename(argv0)) && is_unguarded(pid);
}

static bool has_unguarded_server(bool (*is_server)(pid_t pid, const char *name))
{
    struct server_search search = {is_server, false};
    process_for_each(visit, &search);
    return search.found;
}

/* Meson and vLLM use sccache if it is merely on PATH, so a server counts then too. */
static const char *check_sccache(char *const *command)
{
    AUTO_FREE char *named = build_tool_named_sccache(command, environ);
    AUTO_FREE char *path = file_find_program(named ? named : "sccache");
    if (!path)
        return NULL;
    if (image_examine(path, NULL) == IMAGE_STATIC &&
        (named || tool_config_read(command, environ).cargo_uses_sccache))
        return "this sccache is a static program; use a dynamic build of it, such as your "
               "distribution's or conda-forge's";
    return has_unguarded_server(is_sccache_server)
               ? "an sccache server is already running without the guard; run `sccache "
                 "--stop-server` first"
               : NULL;
}

static const char *check_bazel(char *const *command)
{
    return build_tool_is_bazel_build(command) && has_unguarded_server(is_bazel_server)
               ? "a Bazel server is already running without the guard; run `bazel shutdown` first"
               : NULL;
}

/* These static programs leave the compiling to dynamic ones, and pass LD_PRELOAD on to them. Go is
 * given a -toolexec. */
static bool is_covered_though_static(const char *path)
{
    return text_list_has("go uv uvx pixi bazel bazelisk tini tini-static dumb-init docker-init "
                         "catatonit " PACKAGE,
                         " ", text_basename(path));
}

static struct coverage_gap check_program(const char *path, char *const *command)
{
    if (strcmp(text_basename(path), "go") == 0 && adjust_go_is_blocked(path, command, environ))
        return (struct coverage_gap){"go already has a -toolexec; add --seccomp", false};
    enum image_kind kind = image_examine(path, NULL);
    if (kind == IMAGE_STATIC && !is_covered_though_static(path))
        return (struct coverage_gap){"the command is a static program; add --seccomp", false};
    if (kind == IMAGE_32_BIT || kind == IMAGE_FOREIGN)
        return (struct coverage_gap){"the command is for another kind of machine; add --seccomp",
                                     true};
    if (kind == IMAGE_SET_ID)
        return (struct coverage_gap){"the command is set-uid; put buildguard after it", true};
    return (struct coverage_gap){NULL, false};
}

struct coverage_gap coverage_find_gap(const char *path, char *const *command,
                                      const struct settings *settings)
{
    const char *server = check_bazel(command);
    server = server ? server : check_sccache(command);
    if (server || !path || settings->seccomp)
        return (struct coverage_gap){server, false};
    return check_program(path, command);
}
