#include "shim/route.h"

#include "base/environment.h"
#include "config.h"
#include "shim/ending.h"
#include "shim/image.h"
#include "shim/preload_list.h"
#include "shim/shim_log.h"
#include "shim/system.h"
#include "tools/identify.h"

#define NOT_STARTED (-1)

static const char *preloads(char *const *environment)
{
    return environment_get(environment, "LD_PRELOAD");
}

/* The caller's own environ is not read, because another of its threads may be changing it. */
static bool is_on_for(const struct guard *guard, char *const *environment)
{
    return guard->is_on && !guard_is_off_in(environment);
}

bool route_needs_parcel(const struct guard *guard, char *const *environment)
{
    return guard->shim && is_on_for(guard, environment) &&
           (!preload_list_has_shim(preloads(environment), guard->shim) ||
            (!environment_get(environment, VARIABLE_PLANNED) &&
             environment_get(guard->variables, VARIABLE_PLANNED)));
}

const char *route_find_wrapper(const struct guard *guard, char *buffer)
{
    /* The second is the layout of the build tree, whatever libdir was configured. */
    static const char WAYS[][sizeof PKGLIB_TO_BIN + 32] = {PKGLIB_TO_BIN "/" PACKAGE,
                                                           "../../bin/" PACKAGE};
    if (!guard->shim || !program_resolve(guard->shim, buffer))
        return NULL;
    char *name = buffer + (string_basename(buffer) - buffer);
    for (size_t i = 0; i < 2 && name + sizeof *WAYS <= buffer + PATH_MAX; i++) {
        string_append(name, WAYS[i]);
        if (system_may(buffer, X_OK))
            return buffer;
    }
    return NULL;
}

static bool has_same_number(const char *one, const char *other)
{
    while (one && other && *one == *other && *one != '\n')
        one++, other++;
    return one && other && *one == '\n' && *other == '\n';
}

/* gdb and strace are the parent of the program that they were asked to look at. A tracer further up
 * follows the whole build, and will follow a supervisor to its compiler too. */
static __attribute__((noinline)) bool is_traced_by_parent(void)
{
    char status[384];
    status[system_drain(system_open("/proc/self/status"), status, sizeof status - 1)] = '\0';
    const char *parent = string_find(status, "\nPPid:\t");
    const char *tracer = string_find(status, "\nTracerPid:\t");
    tracer = tracer ? string_after(tracer, "\nTracerPid:\t") : NULL;
    return parent && tracer && *tracer != '0' &&
           has_same_number(string_after(parent, "\nPPid:\t"), tracer);
}

static bool is_instrumented(const struct exec_call *call)
{
    const char *list = preloads(call->environment);
    return (list && string_find(list, "/vgpreload_")) || (!call->is_spawn && is_traced_by_parent());
}

/* Returns NOT_STARTED if the program should be started in the ordinary way instead. */
static int start_wrapper(const struct guard *guard, const struct exec_call *call, char *buffer)
{
    if (is_instrumented(call)) {
        shim_log(guard, call->path, "not gated: a debugger or valgrind is watching it", 0);
        return NOT_STARTED;
    }
    const char *wrapper = route_find_wrapper(guard, buffer);
    int error = wrapper ? rewrite_to_wrapper(guard, call, wrapper) : errno;
    /* A spawn's other errors come from its file actions, which must not be carried out twice.
     * EALREADY is from --seccomp, and means that this is part of a job. */
    bool is_our_failure = !wrapper || !call->is_spawn || error == E2BIG || error == ENOEXEC ||
                          error == ETXTBSY || error == EALREADY;
    if (!is_our_failure)
        return error;
    shim_log(guard, call->path, "not gated: cannot start buildguard", error);
    return NOT_STARTED;
}

bool route_is_build_tool(const char *path)
{
    const char *name = string_basename(path);
    return string_is(name, "make") || string_is(name, "gmake") || string_is(name, "go");
}

/* This only has to be quick, and never wrongly false: the wrapper reads the options properly. */
static bool may_ask_for_unlimited_jobs(const char *text)
{
    for (; text && *text; text++) {
        const char *rest = *text == 'j' ? text + 1 : string_after(text, "--jobs");
        if (rest && (!*rest || *rest == ' '))
            return true;
    }
    return false;
}

static bool needs_adjusting(const struct guard *guard, const struct exec_call *call)
{
    if (!route_is_build_tool(call->path))
        return false;
    bool needed = string_is(string_basename(call->path), "go") ||
                  environment_get(guard->variables, VARIABLE_MAKE_JOBS) ||
                  may_ask_for_unlimited_jobs(environment_get(call->environment, "MAKEFLAGS")) ||
                  may_ask_for_unlimited_jobs(environment_get(call->environment, "GNUMAKEFLAGS"));
    for (char *const *word = call->argv; *word && !needed; word++)
        needed = **word == '-' && may_ask_for_unlimited_jobs(*word);
    return needed;
}

bool route_may_concern(const char *path, const char *names)
{
    char first_byte;
    return tool_named(path, names) || route_is_build_tool(path) ||
           string_is(string_basename(path), PACKAGE) ||
           syscall(SYS_readlinkat, AT_FDCWD, path, &first_byte, 1) > 0;
}

static void identify(const struct guard *guard, const struct exec_call *call,
                     struct program *program)
{
    const char *names = environment_get(call->environment, VARIABLE_COMPILERS);
    if (!names && !environment_get(call->environment, VARIABLE_PLANNED))
        names = environment_get(guard->variables, VARIABLE_COMPILERS);
    program->role = PROGRAM_OTHER;
    program->resolved[0] = '\0';
    if (route_may_concern(call->path, names) || route_is_task(guard, call->is_spawn) ||
        program_count_loader_words(call->path, call->argv))
        program_identify_command(program, call->path, call->argv, names);
}

bool route_is_task(const struct guard *guard, bool is_spawn)
{
    const char *runner = environment_get(guard->variables, VARIABLE_RUNNER);
    if (!runner || is_spawn)
        return runner != NULL;
    /* The runner's own execs, as of a script's interpreter, only lead to the real runner. */
    char own_id[24];
    string_append(string_append_number(own_id, (unsigned long)syscall(SYS_getpid)), " ");
    return !string_after(runner, own_id);
}

static bool belongs_to_wrapper(const struct guard *guard, const struct exec_call *call,
                               const struct program *program)
{
    return call->argv && call->argv[0] &&
           (program->role == PROGRAM_COMPILER || needs_adjusting(guard, call) ||
            (program->role != PROGRAM_MISSING && route_is_task(guard, call->is_spawn)));
}

void route_running_program(const struct guard *guard, const struct exec_call *call)
{
    struct program program;
    identify(guard, call, &program);
    if (belongs_to_wrapper(guard, call, &program))
        start_wrapper(guard, call, program.resolved);
}

/* The caller must get the errno of an exec that fails, so only a sure one is replaced. A later
 * interposer, such as Bear, must see the compiler's own exec; the constructor gates it then. */
static bool may_replace(const struct guard *guard, const struct exec_call *call,
                        enum image_kind kind)
{
    return !call->path_is_a_guess && !call->is_examined &&
           (kind == IMAGE_STATIC || kind == IMAGE_32_BIT ||
            (kind == IMAGE_DYNAMIC && !guard->is_followed));
}

/* Why the shim must not be in LD_PRELOAD, or NULL. */
static const char *find_obstacle(const struct guard *guard, const struct exec_call *call,
                                 enum image_kind kind)
{
    const char *list = preloads(call->environment);
    if (kind == IMAGE_32_BIT || kind == IMAGE_FOREIGN)
        return "runs without the shim: it is for another kind of machine";
    if (kind == IMAGE_SET_ID)
        return "runs without the shim: it is set-uid or set-gid";
    if (string_after(string_basename(call->path), "qemu-"))
        return "runs without the shim, which an emulator would pass on to its guest";
    if (environment_get(call->environment, "LD_TRACE_LOADED_OBJECTS"))
        return "runs without the shim, which ldd would list as one of its libraries";
    if (preload_list_has_lost_shim(preload_list_has_shim(list, guard->shim) ? list : guard->shim,
                                   guard->shim))
        return "runs without the shim, which cannot be read from here";
    return NULL;
}

struct findings {
    enum image_kind kind;
    bool is_wrapper;
    bool would_return; /* the program's own shim would send it to the wrapper */
};

/* Apart from the rest, so that its path is off the stack when an environment is written there. */
static __attribute__((noinline)) int
try_wrapper(const struct guard *guard, const struct exec_call *call, struct findings *findings)
{
    struct program program;
    identify(guard, call, &program);
    findings->is_wrapper =
        program.role == PROGRAM_OTHER && string_is(string_basename(program.resolved), PACKAGE);
    findings->would_return = belongs_to_wrapper(guard, call, &program);
    if (!findings->would_return || !may_replace(guard, call, findings->kind))
        return NOT_STARTED;
    if (!call->is_spawn && program.role == PROGRAM_COMPILER)
        ending_lose_sight(guard);
    return start_wrapper(guard, call, program.resolved);
}

static int try_environment(const struct guard *guard, const struct exec_call *call,
                           const struct findings *findings)
{
    bool has_shim = preload_list_has_shim(preloads(call->environment), guard->shim);
    bool would_loop = call->is_examined && findings->would_return;
    bool needs_parcel = would_loop || route_needs_parcel(guard, call->environment);
    if (!has_shim && !needs_parcel)
        return NOT_STARTED;
    const char *obstacle = find_obstacle(guard, call, findings->kind);
    if (obstacle) {
        shim_log(guard, call->path, obstacle, 0);
        return has_shim ? rewrite_without_shim(guard, call) : NOT_STARTED;
    }
    if (!needs_parcel)
        return NOT_STARTED;
    if (findings->is_wrapper)
        return rewrite_with_parcel(guard, call, false);
    if (findings->kind == IMAGE_DYNAMIC || findings->kind == IMAGE_TEXT ||
        (would_loop && findings->kind == IMAGE_UNKNOWN))
        return rewrite_with_parcel(guard, call, !has_shim && guard->shim);
    /* Nothing would take the parcel out again. */
    if (findings->kind == IMAGE_STATIC && !has_shim)
        shim_log(guard, call->path, "leaves the guard: it is static, and has no LD_PRELOAD", 0);
    return NOT_STARTED;
}

/* Whether this process will still have a shim after the exec, if that succeeds. */
static bool keeps_shim(const struct guard *guard, const struct exec_call *call,
                       enum image_kind kind)
{
    return guard->shim && is_on_for(guard, call->environment) &&
           (kind == IMAGE_DYNAMIC || kind == IMAGE_TEXT || kind == IMAGE_UNKNOWN) &&
           !string_after(string_basename(call->path), "qemu-");
}

int route_call(const struct guard *guard, const struct exec_call *call)
{
    int error = NOT_STARTED;
    /* A parcel shows that the call has been routed, by the wrapper or an outer call of ours. */
    if (call->path && !environment_get(call->environment, VARIABLE_CARRIED)) {
        struct findings findings = {.kind = image_examine(call->path, NULL)};
        if (!call->is_spawn && !keeps_shim(guard, call, findings.kind))
            ending_lose_sight(guard);
        if (is_on_for(guard, call->environment))
            error = try_wrapper(guard, call, &findings);
        if (error == NOT_STARTED)
            error = try_environment(guard, call, &findings);
    }
    /* What we added may be what took the call past the kernel's limit. */
    if (error == NOT_STARTED || error == E2BIG)
        error = call->start(call, NULL, call->argv, call->environment);
    return error;
}
