/* The preload shim: one constructor. In a compiler it re-execs through buildguard; in any other
 * program it applies buildguard's plan to an environment that has none.
 *
 * It is a guest in every process of a container. It exports nothing, prints nothing, keeps errno,
 * and returns on any failure. It is linked against no C library and uses a few weak, unversioned
 * symbols, so it loads under both glibc and musl. Raw system calls keep it clear of sanitizers'
 * interceptors, which may not be ready yet. */
#include "base/environment.h"
#include "base/switch.h"
#include "config.h"
#include "plan/shim_names.h"
#include "tools/identify.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma weak __errno_location
#pragma weak dl_iterate_phdr
#pragma weak environ
#pragma weak getauxval
#pragma weak setenv
#pragma weak syscall
#pragma weak unsetenv

/* The kernel accepts at most 6 MiB of arguments. Only the pages that are touched cost anything. */
#define TEXT_BYTES ((size_t)8 << 20)
#define MAX_WORDS ((size_t)1 << 20)

#ifdef SYS_mmap2
#define SYS_MAP SYS_mmap2
#else
#define SYS_MAP SYS_mmap
#endif

struct scratch {
    char wrapper[2 * PATH_MAX];
    char text[TEXT_BYTES];
    const char *arguments[MAX_WORDS];
    const char *environment[MAX_WORDS];
};

static char *next_string(char *text)
{
    while (*text++)
        continue;
    return text;
}

/* path has room for PATH_MAX bytes. */
static bool read_link(const char *link, char *path)
{
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    if (length > 0)
        path[length] = '\0';
    return length > 0;
}

/* Reads to the end and closes. Returns the end of the text, which is empty on failure. */
static char *drain(long fd, char *text)
{
    size_t length = 0;
    long got;
    while ((got = syscall(SYS_read, fd, text + length, TEXT_BYTES - length)) > 0)
        length += (size_t)got;
    syscall(SYS_close, fd);
    return got == 0 && length < TEXT_BYTES ? text + length : text;
}

static int find_own_name(struct dl_phdr_info *object, size_t size, void *name)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (ElfW(Addr))find_own_name - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz) {
            *(const char **)name = object->dlpi_name;
            return 1;
        }
    }
    return 0;
}

static const char *own_name(void)
{
    const char *name = NULL;
    dl_iterate_phdr(find_own_name, (void *)&name);
    return name;
}

/* We may have been loaded through a link, which the kernel resolves for an open descriptor. */
static bool find_own_path(char *path)
{
    const char *name = own_name();
    long fd = name ? syscall(SYS_openat, AT_FDCWD, name, O_PATH | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    char link[40];
    string_append_number(string_append(link, "/proc/self/fd/"), (unsigned long)fd);
    bool found = read_link(link, path);
    syscall(SYS_close, fd);
    return found;
}

static bool find_wrapper(char *path)
{
    if (!find_own_path(path))
        return false;
    char *name = path + (string_basename(path) - path);
    string_append(name, PKGLIB_TO_BIN "/" PACKAGE);
    if (syscall(SYS_faccessat, AT_FDCWD, path, X_OK) != 0)
        string_append(name,
                      "../../bin/" PACKAGE); /* the build tree, whatever libdir was configured */
    return true;
}

static bool preloads_only_us(const char *entry)
{
    const char *list = string_after(entry, "LD_PRELOAD=");
    return list && string_is(list, own_name());
}

/* The marker silences the shim in the wrapper and all below it, so nothing can loop. A job is then
 * spared loading it, which would add a hundredth to a trivial compile. */
static void exec_wrapper(struct scratch *scratch, bool for_job)
{
    size_t count = 0;
    scratch->environment[count++] = VARIABLE_IN_JOB "=1";
    for (char **entry = environ; entry && *entry && count < MAX_WORDS - 1; entry++)
        if (!string_after(*entry, VARIABLE_IN_JOB "=") && !(for_job && preloads_only_us(*entry)))
            scratch->environment[count++] = *entry;
    scratch->arguments[0] = PACKAGE;
    syscall(SYS_execve, scratch->wrapper, scratch->arguments, scratch->environment);
}

/* musl passes constructors no arguments, so they are read from the kernel. For a script they begin
 * with its interpreter's, which are dropped. */
static void exec_through_gate(struct scratch *scratch, const char *program)
{
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    char *first = scratch->text, *end = fd < 0 ? first : drain(fd, first);
    if (end == first || end[-1])
        return;
    char *word = first;
    for (int i = 0; i <= 2 && word < end; i++, word = next_string(word)) {
        if (string_is(word, program)) {
            first = word;
            break;
        }
    }
    size_t count = 1;
    scratch->arguments[count++] = SHIM_GATE;
    scratch->arguments[count++] = program;
    for (word = first; word < end && count < MAX_WORDS - 1; word = next_string(word))
        scratch->arguments[count++] = word;
    if (word == end)
        exec_wrapper(scratch, true);
}

static char *ask_for_plan(struct scratch *scratch)
{
    int ends[2];
    if (syscall(SYS_pipe2, ends, O_CLOEXEC) != 0)
        return scratch->text;
    long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        if (ends[1] == STDOUT_FILENO)
            syscall(SYS_fcntl, STDOUT_FILENO, F_SETFD, 0);
        else
            syscall(SYS_dup3, ends[1], STDOUT_FILENO, 0);
        scratch->arguments[1] = SHIM_PLAN;
        exec_wrapper(scratch, false);
        syscall(SYS_exit_group, EXIT_FAILURE);
    }
    syscall(SYS_close, ends[1]);
    char *end = drain(ends[0], scratch->text);
    if (child > 0)
        syscall(SYS_wait4, child, NULL, 0, NULL);
    return end;
}

static void apply_plan(struct scratch *scratch)
{
    char *end = ask_for_plan(scratch);
    if (end == scratch->text || end[-1])
        return;
    for (char *name = scratch->text, *next; name < end; name = next) {
        next = next_string(name);
        char *equals = name;
        while (*equals && *equals != '=')
            equals++;
        if (*equals) {
            *equals = '\0';
            setenv(name, equals + 1, 1);
        } else {
            unsetenv(name);
        }
    }
}

static void intervene(void)
{
    const char *disable = environment_get(environ, VARIABLE_DISABLE);
    if (switch_parse(disable) == SWITCH_ON || environment_get(environ, VARIABLE_IN_JOB))
        return;
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    if (!started_as)
        return;
    struct program program;
    program_identify(&program, started_as, environment_get(environ, VARIABLE_COMPILERS));
    bool is_compiler = program.role == PROGRAM_COMPILER;
    if (!is_compiler && (environment_get(environ, VARIABLE_PLANNED) ||
                         string_after(string_basename(started_as), PACKAGE)))
        return;

    struct scratch *scratch =
        (void *)syscall(SYS_MAP, NULL, sizeof *scratch, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1L, 0L);
    if (scratch == MAP_FAILED)
        return;
    if (find_wrapper(scratch->wrapper)) {
        if (is_compiler)
            exec_through_gate(scratch, started_as);
        else
            apply_plan(scratch);
    }
    syscall(SYS_munmap, scratch, sizeof *scratch);
}

__attribute__((constructor)) static void on_load(void)
{
    if (!&environ || !syscall || !__errno_location || !getauxval || !dl_iterate_phdr || !setenv ||
        !unsetenv)
        return;
    int callers_errno = errno;
    /* A set-uid program must not be steered by its caller's environment. */
    if (!getauxval(AT_SECURE))
        intervene();
    errno = callers_errno;
}
