#include "run/start.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/exec.h"
#include "base/file.h"
#include "base/log.h"
#include "plan/shim_names.h"
#include "run/install.h"
#include "shim/image.h"
#include "shim/preload_list.h"
#include "shim/route.h"
#include "tools/identify.h"

#include <errno.h>
#include <string.h>

int start_unguarded(const char *path, char *const *argv, char *const *environment)
{
    environ = (char **)environment;
    return exec_program(path, argv);
}

/* Through the C library, so that the user's preloads see the exec. */
static int exec_by_library(const struct exec_call *call, const char *wrapper, char *const *argv,
                           char *const *environment)
{
    if (wrapper)
        return rewrite_exec_directly(call, wrapper, argv, environment);
    execvpe(call->path, argv, environment);
    return errno;
}

static struct guard *own_guard(const char *shim, char *const *environment)
{
    static struct guard guard;
    char root[ROOT_NAME_BYTES];
    setenv(VARIABLE_ROOT, guard_name_root(root), 1);
    guard.shim = shim;
    guard_impose(&guard, environ, environment);
    return &guard;
}

void start_guarded_by(exec_function *start, const char *shim, const char *path, char *const *argv,
                      char *const *environment)
{
    route_call(own_guard(shim, environment),
               &(struct exec_call){path, argv, environment, .is_examined = true, .start = start});
}

int start_guarded(const char *shim, const char *path, char *const *argv, char *const *environment)
{
    start_guarded_by(exec_by_library, shim, path, argv, environment);
    return start_unguarded(path, argv, environment); /* which says why it fails */
}

int start_planned(const struct handover *handover, const char *shim, char *const *command)
{
    AUTO_FREE char *path = shim ? file_find_program(command[0]) : NULL;
    if (!path)
        return exec_program(command[0], command);
    handover_adopt_surroundings(handover);
    return start_guarded(shim, path, command, handover_environment(handover));
}

int start_helper(const struct handover *handover, char *const *argv)
{
    struct exec_call call = {argv[0], argv, handover_environment(handover),
                             .start = exec_by_library};
    rewrite_environment(own_guard(NULL, call.environment), &call, SHARE_PARCEL);
    return exec_program(argv[0], argv); /* which says why it fails */
}

bool start_has_preloads(void)
{
    return preload_list_has_others(environment_get(environ, "LD_PRELOAD"), NULL);
}

/* A preload such as Bear's must see the compiler's exec, and is not loaded into a static wrapper.
 * So env makes that exec, and the shim then brings the compiler back to us. */
static void exec_through_env(const struct guard *guard, const struct exec_call *call)
{
    static const char ENV[] = "/usr/bin/env";
    const char *name = call->argv[0];
    if (name[0] == '-' || strchr(name, '=') || image_examine(ENV, NULL) != IMAGE_DYNAMIC)
        return;
    AUTO_WORDS struct words argv = {0};
    words_add(&argv, "env");
    words_add_all(&argv, call->argv);
    route_call(guard,
               &(struct exec_call){ENV, argv.items, call->environment, .start = exec_by_library});
}

void start_without_preloads(const struct handover *handover, const char *path, char *const *argv,
                            const struct settings *settings)
{
    handover_adopt_surroundings(handover);
    AUTO_FREE char *shim = settings->preload ? install_find_shim(settings) : NULL;
    struct guard *guard = own_guard(shim, handover_environment(handover));
    struct exec_call call = {path, argv, handover_environment(handover), .start = exec_by_library};
    struct program program;
    program_identify(&program, path, settings->compilers);
    if (shim && program.role == PROGRAM_COMPILER)
        exec_through_env(guard, &call);
    AUTO_FREE char *self = install_find_self();
    int error = self ? rewrite_to_wrapper(guard, &call, self, SHIM_GATE) : errno;
    log_failure("start a supervisor without LD_PRELOAD from", self ? self : "/proc/self/exe",
                error == NOT_STARTED ? E2BIG : error);
    guard->shim = NULL;
}
