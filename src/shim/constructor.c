/* What the shim does as it is loaded. It sends a compiler to the wrapper if the parent could not,
 * being static. In any other program it fetches the plan, if the environment has none yet.
 *
 * The shim is a guest in every process of a container: it prints nothing, keeps errno, and steps
 * aside on any failure. */
#include "base/environment.h"
#include "config.h"
#include "shim/ending.h"
#include "shim/exit.h"
#include "shim/fetch_plan.h"
#include "shim/host.h"
#include "shim/image.h"
#include "shim/route.h"
#include "shim/shim_log.h"
#include "shim/system.h"
#include "tools/identify.h"

/* The kernel accepts at most 6 MiB of arguments. */
#define TEXT_BYTES ((size_t)8 << 20)
#define MAX_WORDS ((size_t)1 << 20)

struct command_line {
    char text[TEXT_BYTES];
    char *words[MAX_WORDS];
};

/* musl passes constructors no arguments, so they are read from the kernel. For a script they begin
 * with its interpreter's, which are dropped. Returns NULL on failure. */
static char **read_arguments(struct command_line *line, const char *path, bool is_script)
{
    size_t length = system_drain(system_open("/proc/self/cmdline"), line->text, TEXT_BYTES - 1);
    size_t count = 0;
    for (size_t at = 0; at < length; at += string_length(line->text + at) + 1) {
        if (count == MAX_WORDS - 1)
            return NULL;
        line->words[count++] = line->text + at;
    }
    for (size_t i = 0; i < count; i++)
        if (!is_script || string_is(line->words[i], path))
            return line->words + i;
    return NULL;
}

/* Under valgrind, qemu-user or `ld.so PROGRAM` the kernel has started another file, and an exec
 * would escape from it. The first two falsify /proc/self/exe, but not the thread's link. */
static bool is_run_by_kernel(const char *path)
{
    char link[64];
    char *end = string_append(link, "/proc/self/task/");
    string_append(string_append_number(end, (unsigned long)syscall(SYS_gettid)), "/exe");
    struct stat running, named;
    return system_stat(link, &running) && system_stat(path, &named) &&
           running.st_dev == named.st_dev && running.st_ino == named.st_ino;
}

static void offer_to_wrapper(const struct guard *guard, const char *path)
{
    bool is_script;
    image_examine(path, &is_script);
    if (!is_script && !is_run_by_kernel(path)) {
        shim_log(guard, path, "not gated: another program, such as valgrind, is running it", 0);
        return;
    }
    struct command_line *line = system_map(sizeof *line);
    if (!line)
        return;
    struct exec_call call = {
        .path = path,
        .argv = read_arguments(line, path, is_script),
        .environment = environ,
        .start = rewrite_exec_directly,
    };
    if (call.argv)
        route_running_program(guard, &call);
    else
        shim_log(guard, path, "not gated: cannot read /proc/self/cmdline", errno);
    system_unmap(line, sizeof *line);
}

static bool is_a_compiler(const struct guard *guard, const char *path)
{
    const char *names = environment_get(guard->variables, VARIABLE_COMPILERS);
    if (!route_may_concern(path, names))
        return false;
    struct program program;
    program_identify(&program, path, names);
    return program.role == PROGRAM_COMPILER;
}

/* It warns if it sees LD_PRELOAD. Plain "bazel" may be Bazelisk, which needs to see it, because it
 * starts the client by a raw system call. */
static bool is_bazel_client(const char *path)
{
    const char *suffix = string_after(string_basename(path), "bazel-");
    return (suffix && (string_is(suffix, "real") || (*suffix >= '0' && *suffix <= '9'))) ||
           string_find(path, "/bazelisk/downloads/");
}

static void intervene(struct guard *guard)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    bool is_compiler = is_a_compiler(guard, path);
    if (!is_compiler && !guard->was_carried && !environment_get(environ, VARIABLE_PLANNED) &&
        !string_after(string_basename(path), PACKAGE) && fetch_plan(guard))
        guard_capture(guard, environ);
    if (is_bazel_client(path))
        guard_hide(guard, environ);
    if (is_compiler || route_is_build_tool(path) || route_is_task(guard, false))
        offer_to_wrapper(guard, path);
}

__attribute__((constructor)) static void on_load(void)
{
    struct host *host = host_get();
    if (host->is_left_alone)
        return;
    int callers_errno = errno;
    if (host->guard.is_on && !host->guard.was_examined)
        intervene(&host->guard);
    /* Our own helper for --seccomp ends the build itself. */
    const char *name = string_basename((const char *)getauxval(AT_EXECFN));
    if (ending_may_be_ours(&host->guard) && !string_is(name, PACKAGE "-seccomp"))
        exit_add_hooks();
    errno = callers_errno;
}
