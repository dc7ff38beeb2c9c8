#include "shim/route.h"

#include "config.h"
#include "plan/shim_names.h"
#include "shim/ending.h"
#include "shim/helper.h"
#include "shim/image.h"
#include "shim/outside.h"
#include "shim/preload_list.h"
#include "shim/relays.h"
#include "shim/shim_log.h"
#include "shim/system.h"
#include "tools/identify.h"

static const char *preloads(char *const *environment)
{
    return environment_get(environment, "LD_PRELOAD");
}

/* The caller's own environ is not read, because another of its threads may be changing it. */
static bool is_on_for(const struct guard *guard, char *const *environment)
{
    return guard->is_on && !guard_is_off_in(environment);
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
    if (!call->is_spawn)
        outside_note_start(guard, (pid_t)syscall(SYS_getpid), PACKAGE);
    const char *wrapper = helper_find_wrapper(guard, buffer);
    int error = wrapper && helper_can_run(guard, wrapper)
                    ? rewrite_to_wrapper(guard, call, wrapper, SHIM_GATE)
                    : NOT_STARTED;
    /* A spawn's other errors come from its file actions, which must not be carried out twice.
     * EALREADY is from --seccomp, and means that this is part of a job. */
    bool is_our_failure = error == NOT_STARTED || !call->is_spawn || error == ENOEXEC ||
                          error == ETXTBSY || error == EALREADY;
    if (!is_our_failure)
        return error;
    shim_log(guard, call->path, "not gated: cannot start buildguard", error < 0 ? 0 : error);
    return NOT_STARTED;
}

bool route_is_go(const char *path)
{
    return string_is(string_basename(path), "go");
}

bool route_may_concern(const char *path, const char *names)
{
    char first_byte;
    return tool_named(path, names) || route_is_go(path) ||
           string_is(string_basename(path), PACKAGE) ||
           syscall(SYS_readlinkat, AT_FDCWD, path, &first_byte, 1) > 0;
}

static const char *listed_compilers(const struct guard *guard, const struct exec_call *call)
{
    const char *names = environment_get(call->environment, VARIABLE_COMPILERS);
    return names ? names : environment_get(guard->variables, VARIABLE_COMPILERS);
}

static void identify(const struct guard *guard, const struct exec_call *call,
                     struct program *program)
{
    const char *names = listed_compilers(guard, call);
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

/* A path such as /proc/self/exe would lead the wrapper to another file. */
static bool belongs_to_wrapper(const struct guard *guard, const struct exec_call *call,
                               const struct program *program)
{
    return call->argv && call->argv[0] && !string_after(call->path, "/proc/") &&
           !string_after(call->path, "/dev/fd/") &&
           (program->role == PROGRAM_COMPILER || route_is_go(call->path) ||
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

/* As in `ld.so PROGRAM`. It is static, but loads the shim for its program. */
static bool is_loader(const char *path)
{
    const char *name = string_basename(path);
    return (string_after(name, "ld-") || string_after(name, "ld.so") ||
            string_after(name, "ld64.so")) &&
           string_find(name, ".so");
}

static bool lists_libraries(const struct exec_call *call)
{
    if (is_loader(call->path))
        for (char *const *word = call->argv; word && *word; word++)
            if (string_after(*word, "--list"))
                return true;
    return string_is(string_basename(call->path), "ldd") ||
           environment_get(call->environment, "LD_TRACE_LOADED_OBJECTS");
}

/* Why the shim must not be in LD_PRELOAD, or NULL. */
static const char *find_obstacle(const struct guard *guard, const struct exec_call *call,
                                 enum image_kind kind)
{
    const char *list = preloads(call->environment);
    if (kind == IMAGE_32_BIT || kind == IMAGE_FOREIGN)
        return "runs without the shim: it is for another kind of machine";
    if (kind == IMAGE_SET_ID)
        return "runs without the shim: it is set-uid or set-gid, or has capabilities";
    if (string_after(string_basename(call->path), "qemu-"))
        return "runs without the shim, which an emulator would pass on to its guest";
    if (lists_libraries(call))
        return "runs without the shim, which would be listed as one of its libraries";
    if (preload_list_has_lost_shim(preload_list_has_shim(list, guard->shim) ? list : guard->shim,
                                   guard->shim))
        return "runs without the shim, which cannot be read from here";
    return NULL;
}

struct findings {
    enum image_kind kind;
    bool is_wrapper;
    bool is_relay; /* it is static, and passes a build on */
};

/* Apart from the rest, so that its path is off the stack when an environment is written there. */
static __attribute__((noinline)) int
try_wrapper(const struct guard *guard, const struct exec_call *call, struct findings *findings)
{
    struct program program;
    identify(guard, call, &program);
    const char *resolved = program.resolved[0] ? program.resolved : call->path;
    findings->is_wrapper =
        program.role == PROGRAM_OTHER && string_is(string_basename(resolved), PACKAGE);
    /* The user has asked for the wrapper's own command to be guarded, whatever it is. */
    findings->is_relay = findings->kind == IMAGE_STATIC &&
                         (call->is_examined ? !guard_is_scrubbed(call->environment)
                                            : relays_include_static(resolved, call->argv,
                                                                    listed_compilers(guard, call)));
    if (!belongs_to_wrapper(guard, call, &program) || !may_replace(guard, call, findings->kind))
        return NOT_STARTED;
    if (!call->is_spawn && program.role == PROGRAM_COMPILER)
        ending_lose_sight(guard);
    return start_wrapper(guard, call, program.resolved);
}

static int try_environment(const struct guard *guard, const struct exec_call *call,
                           const struct findings *findings)
{
    enum image_kind kind = findings->kind;
    if (findings->is_wrapper)
        return rewrite_environment(guard, call, SHARE_PARCEL);
    bool has_shim = preload_list_has_shim(preloads(call->environment), guard->shim);
    bool is_on = guard->shim && is_on_for(guard, call->environment);
    if (!has_shim && !is_on)
        return NOT_STARTED;
    const char *obstacle = find_obstacle(guard, call, kind);
    if (obstacle)
        shim_log(guard, call->path, obstacle, 0);
    if (obstacle || !is_on)
        return obstacle && has_shim ? rewrite_environment(guard, call, SHARE_NOTHING) : NOT_STARTED;
    if (has_shim && environment_get(call->environment, VARIABLE_CARRIED))
        return NOT_STARTED;
    if (kind != IMAGE_STATIC || has_shim || is_loader(call->path))
        return rewrite_environment(guard, call, SHARE_ALL);
    if (findings->is_relay) {
        /* No shim in it would keep its children from being taken for examined. */
        struct exec_call relayed = *call;
        relayed.is_examined = false;
        return rewrite_environment(guard, &relayed, SHARE_ALL);
    }
    shim_log(guard, call->path, "leaves the guard: it is static, and seems to run no build", 0);
    return NOT_STARTED;
}

/* Whether this process will still have a shim after the exec, if that succeeds. */
static bool keeps_shim(const struct guard *guard, const struct exec_call *call,
                       enum image_kind kind)
{
    return guard->shim && is_on_for(guard, call->environment) &&
           (kind == IMAGE_UNKNOWN ||
            ((kind == IMAGE_DYNAMIC || kind == IMAGE_TEXT) && !find_obstacle(guard, call, kind)));
}

int route_call(const struct guard *guard, const struct exec_call *call)
{
    int error = NOT_STARTED;
    struct findings findings = {.kind =
                                    call->path ? image_examine(call->path, NULL) : IMAGE_UNKNOWN};
    if (!call->is_spawn && ending_may_be_ours(guard) && !keeps_shim(guard, call, findings.kind))
        ending_lose_sight(guard);
    if (findings.kind != IMAGE_UNKNOWN && is_on_for(guard, call->environment))
        error = try_wrapper(guard, call, &findings);
    /* A program that loads the shim notes its own start. */
    const char *unnoted = error != NOT_STARTED || findings.is_wrapper ? PACKAGE
                          : findings.kind == IMAGE_DYNAMIC || findings.kind == IMAGE_TEXT
                              ? NULL
                              : call->path;
    if (unnoted && !call->is_spawn && findings.kind != IMAGE_UNKNOWN)
        outside_note_start(guard, (pid_t)syscall(SYS_getpid), unnoted);
    if (error == NOT_STARTED && findings.kind != IMAGE_UNKNOWN)
        error = try_environment(guard, call, &findings);
    if (error == NOT_STARTED)
        error = call->start(call, NULL, call->argv, call->environment);
    if (unnoted && !error && call->pid)
        outside_note_start(guard, *call->pid, unnoted);
    return error;
}
