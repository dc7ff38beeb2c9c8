/* What the shim does as it is loaded. It hides, and sends a compiler to the wrapper if the parent
 * could not. In any other program it fetches the plan, if there is none for this
 * place yet.
 *
 * The shim is a guest in every process of a container: it prints nothing, keeps errno, and steps
 * aside on any failure. */
#include "base/environment.h"
#include "config.h"
#include "plan/place.h"
#include "shim/ending.h"
#include "shim/exit.h"
#include "shim/fetch_plan.h"
#include "shim/host.h"
#include "shim/image.h"
#include "shim/make_queue.h"
#include "shim/outside.h"
#include "shim/relays.h"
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

/* The array is edited in place, because musl's and Go's programs read the kernel's own. Some look
 * for the auxiliary vector behind it, so the gap is filled with entries of that vector that mean
 * nothing. Those take two words each. An odd word is left at the front, as a repeat of the first
 * variable, and environ skips it. */
static void hide(const struct guard *guard, const char *path)
{
    char **start = environ, **end = start;
    size_t gap = start ? guard_hide(guard, start) : 0;
    /* The path is at the top of the first stack. An earlier setenv has moved the array off that. */
    if (!gap || (uintptr_t)start < (uintptr_t)&gap || (uintptr_t)start > (uintptr_t)path)
        return;
    while (*end++)
        continue;
    if (gap % 2) {
        for (char **entry = end++; entry > start; entry--)
            *entry = entry[-1];
        environ = start + 1;
    }
    for (; gap >= 2; gap -= 2) {
        *end++ = (char *)AT_IGNORE;
        *end++ = NULL;
    }
}

static void intervene(struct guard *guard, const char *path, bool is_hidden)
{
    const char *name = string_basename(path);
    bool is_compiler = is_a_compiler(guard, path);
    bool was_planned = environment_get(guard->variables, VARIABLE_PLANNED);
    bool needs_plan = was_planned ? !place_has_plan(guard->variables) : !guard->was_carried;
    if (needs_plan && !is_compiler && !string_after(name, PACKAGE))
        guard->is_on = fetch_plan(guard, is_hidden) || was_planned;
    if (guard->is_on && (is_compiler || route_is_go(path) || route_is_task(guard, false)))
        offer_to_wrapper(guard, path);
}

__attribute__((constructor)) static void on_load(void)
{
    struct host *host = host_get();
    struct guard *guard = &host->guard;
    if (host->is_left_alone)
        return;
    int callers_errno = errno;
    const char *path = (const char *)getauxval(AT_EXECFN), *name = string_basename(path);
    outside_note_own_start(guard, path);
    /* The wrapper has given Go its settings in another way, if the environment is scrubbed. */
    bool is_hidden = !relays_include(path) || (route_is_go(path) && guard_is_scrubbed(environ));
    if (is_hidden)
        hide(guard, path);
    if (guard->is_on && !guard->was_examined)
        intervene(guard, path, is_hidden);
    if (guard->is_on && (string_is(name, "make") || string_is(name, "gmake")))
        make_queue_begin();
    /* Our own helper for --seccomp ends the build itself. */
    if (ending_may_be_ours(guard) && !string_is(name, PACKAGE "-seccomp"))
        exit_add_hooks();
    errno = callers_errno;
}
