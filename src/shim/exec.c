/* The exec and spawn functions, in place of the C library's. They may be called after vfork, in a
 * signal handler or on a small stack, so they take no lock and allocate nothing. */
#include "base/environment.h"
#include "shim/host.h"
#include "shim/make_queue.h"
#include "shim/route.h"
#include "shim/spawn_actions.h"
#include "shim/system.h"

#include <limits.h>
#include <stdarg.h>

/* Where PATH is unset, glibc looks in the last two of these and musl in all three. */
#define DEFAULT_PATH "/usr/local/bin:/bin:/usr/bin"
#define FD_DIR "/proc/self/fd/"

enum function {
    EXECVE,
    EXECV,
    EXECVP,
    EXECVPE,
    FEXECVE,
    EXECVEAT,
    POSIX_SPAWN,
    POSIX_SPAWNP,
};

/* The caller's arguments, besides the two lists. */
struct request {
    enum function function;
    const char *file;
    int fd;
    int flags;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    spawn_function *spawn; /* the next definition */
};

/* Some C libraries, such as glibc before 2.34, have no execveat, but a program may find ours. */
static int exec_at(const struct request *request, char *const *argv, char *const *environment)
{
    const struct next_functions *next = &host_get()->next;
    if (next->execveat)
        return next->execveat(request->fd, request->file, argv, environment, request->flags);
#ifdef SYS_execveat
    return (int)syscall(SYS_execveat, request->fd, request->file, argv, environment,
                        request->flags);
#else
    errno = ENOSYS;
    return -1;
#endif
}

/* An unchanged call goes to the function of the same name, which the next preload may define. */
static int start(const struct exec_call *call, const char *wrapper, char *const *argv,
                 char *const *environment)
{
    const struct next_functions *next = &host_get()->next;
    const struct request *request = call->data;
    enum function function = request->function;
    const char *file = wrapper ? wrapper : request->file;
    if (call->is_spawn)
        return request->spawn(request->pid, file, request->actions, request->attributes, argv,
                              environment);
    bool is_unchanged = environment == call->environment;
    if (wrapper)
        rewrite_exec_directly(call, wrapper, argv, environment);
    else if (function == EXECV && is_unchanged)
        next->execv(file, argv);
    else if (function == EXECVP && is_unchanged)
        next->execvp(file, argv);
    else if (function == EXECVP || function == EXECVPE)
        next->execvpe(file, argv, environment);
    else if (function == FEXECVE)
        next->fexecve(request->fd, argv, environment);
    else if (function == EXECVEAT)
        exec_at(request, argv, environment);
    else
        next->execve(file, argv, environment);
    return errno;
}

/* Writes the path that leads from here to where a relative one leads from base, which may be "".
 * Returns its end. */
static char *append_from(char *end, const char *base, const char *path, size_t length)
{
    if (*base && (*path != '/' || !length))
        end = string_append(string_append(end, base), "/");
    return string_append_bytes(end, path, length);
}

/* base is the child's directory, or NULL if that is not known. */
static bool search(struct exec_call *call, const char *dirs, const char *base, char *path,
                   size_t capacity)
{
    for (const char *dir = dirs, *end = dirs;; dir = ++end) {
        while (*end && *end != ':')
            end++;
        size_t length = (size_t)(end - dir);
        const char *from = *dir == '/' ? "" : base;
        if (!from || string_length(from) + length + string_length(call->path) + 4 > capacity)
            return false;
        char *rest = append_from(path, from, dir, length);
        string_append(string_append(rest, length ? "/" : "./"), call->path);
        struct stat status;
        if (system_may(path, X_OK) && system_stat(path, &status) && S_ISREG(status.st_mode)) {
            call->path_is_a_guess |= *from != '\0';
            return true;
        }
        if (!*end)
            return false;
    }
}

static size_t longest_dir(const char *dirs)
{
    size_t longest = 0;
    for (size_t length = 0; *dirs; dirs++) {
        length = *dirs == ':' ? 0 : length + 1;
        longest = length > longest ? length : longest;
    }
    return longest;
}

/* An empty PATH means the working directory, which environment_get would take for unset. */
static const char *search_dirs(void)
{
    for (char **entry = environ; entry && *entry; entry++)
        if (string_after(*entry, "PATH="))
            return string_after(*entry, "PATH=");
    return NULL;
}

static __attribute__((noinline)) int route_by_name(const struct guard *guard,
                                                   struct exec_call *call, const char *base)
{
    const char *dirs = search_dirs();
    call->path_is_a_guess = !dirs;
    dirs = dirs ? dirs : DEFAULT_PATH;
    size_t capacity =
        string_length(base ? base : "") + longest_dir(dirs) + string_length(call->path) + 4;
    capacity = capacity < PATH_MAX ? capacity : PATH_MAX;
    char path[capacity];
    call->path = search(call, dirs, base, path, capacity) ? path : NULL;
    int error = route_call(guard, call);
    call->path = NULL;
    return error;
}

/* The wrapper would start in base too, where this path is wrong. The program's own shim has the
 * right one. */
static __attribute__((noinline)) int route_from(const struct guard *guard, struct exec_call *call,
                                                const char *base)
{
    size_t length = string_length(call->path);
    size_t bytes = base ? string_length(base) + length + 2 : PATH_MAX;
    char path[bytes < PATH_MAX ? bytes : 1];
    if (bytes < PATH_MAX)
        *append_from(path, base, call->path, length) = '\0';
    call->path = bytes < PATH_MAX ? path : NULL;
    call->path_is_a_guess = true;
    int error = route_call(guard, call);
    call->path = NULL;
    return error;
}

/* The descriptor may close at the exec, so the wrapper needs the file's own name. A file that has
 * none, or too long a one for this stack, is still examined through /proc. */
static __attribute__((noinline)) int route_by_descriptor(const struct guard *guard,
                                                         struct exec_call *call)
{
    const struct request *request = call->data;
    char link[sizeof FD_DIR + 20 + NAME_MAX + 1], name[2 * NAME_MAX];
    char *end = string_append_number(string_append(link, FD_DIR), (unsigned)request->fd);
    bool fits = string_length(request->file) <= NAME_MAX;
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, name, NAME_MAX - 1);
    name[length < 0 ? 0 : length] = '\0';
    if (fits && *request->file) {
        string_append(string_append(end, "/"), request->file);
        string_append(string_append(name + string_length(name), "/"), request->file);
    }
    struct stat linked, named;
    bool has_name = system_stat(link, &linked) && system_stat(name, &named) &&
                    linked.st_dev == named.st_dev && linked.st_ino == named.st_ino;
    call->path_is_a_guess |= !has_name;
    call->path = !fits ? NULL : has_name ? name : link;
    int error = route_call(guard, call);
    call->path = NULL;
    return error;
}

static int route(const struct guard *guard, struct exec_call *call)
{
    const struct request *request = call->data;
    enum function function = request->function;
    char buffer[SPAWN_DIR_BYTES];
    const char *base = spawn_actions_find_dir(request->actions, buffer);
    if ((function == EXECVP || function == EXECVPE || function == POSIX_SPAWNP) &&
        string_basename(call->path) == call->path)
        return route_by_name(guard, call, base);
    if ((!base || *base) && *call->path != '/')
        return route_from(guard, call, base);
    if (function == EXECVEAT)
        call->path_is_a_guess = request->flags != (*request->file ? 0 : AT_EMPTY_PATH);
    if (function == FEXECVE ||
        (function == EXECVEAT && request->fd != AT_FDCWD && *request->file != '/'))
        return route_by_descriptor(guard, call);
    return route_call(guard, call);
}

/* Only the kernel can tell a path that is no valid address. glibc's fexecve refuses a null
 * environment, and must not be given one of ours in its place. */
static bool is_invalid(const struct request *request, char *const *environment)
{
    return (request->function == FEXECVE && !environment) ||
           (!system_may(request->file, F_OK) && errno == EFAULT);
}

/* Returns as the requested function does. */
static int interpose(struct request *request, char *const *argv, char *const *environment)
{
    const struct host *host = host_get();
    struct exec_call call = {
        .path = request->file,
        .argv = argv,
        .environment = environment,
        .is_spawn = request->function == POSIX_SPAWN || request->function == POSIX_SPAWNP,
        .start = start,
        .data = request,
        .pid = request->pid,
    };
    int callers_errno = errno;
    if (host->is_left_alone || is_invalid(request, environment)) {
        int error = start(&call, NULL, argv, environment);
        return call.is_spawn ? error : -1;
    }
    make_queue_await_room(&host->guard, environment);
    if (!call.is_spawn)
        make_queue_add((pid_t)syscall(SYS_getpid));
    int error = route(&host->guard, &call);
    if (!error && request->pid)
        make_queue_add(*request->pid);
    errno = error ? error : callers_errno;
    return call.is_spawn ? error : -1;
}

static int exec_file(enum function function, const char *file, char *const *argv,
                     char *const *environment)
{
    return interpose(&(struct request){.function = function, .file = file}, argv, environment);
}

/* For execl and its kind, whose arguments end in NULL. execle's environment comes after that. */
static int exec_list(enum function function, const char *file, const char *first, va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    const char *argv[count + 1];
    argv[0] = first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, const char *);
    char *const *environment = function == EXECVE ? va_arg(rest, char *const *) : environ;
    return exec_file(function, file, (char *const *)argv, environment);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORTED int execve(const char *path, char *const argv[], char *const environment[])
{
    return exec_file(EXECVE, path, argv, environment);
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return exec_file(EXECV, path, argv, environ);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    return exec_file(EXECVP, file, argv, environ);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const environment[])
{
    return exec_file(EXECVPE, file, argv, environment);
}

#define DEFINE_EXEC_LIST(name, function)                        \
    EXPORTED int name(const char *file, const char *first, ...) \
    {                                                           \
        va_list rest;                                           \
        va_start(rest, first);                                  \
        int result = exec_list(function, file, first, rest);    \
        va_end(rest);                                           \
        return result;                                          \
    }

DEFINE_EXEC_LIST(execl, EXECV)
DEFINE_EXEC_LIST(execlp, EXECVP)
DEFINE_EXEC_LIST(execle, EXECVE)

EXPORTED int fexecve(int fd, char *const argv[], char *const environment[])
{
    return interpose(&(struct request){.function = FEXECVE, .file = "", .fd = fd}, argv,
                     environment);
}

// NOLINTNEXTLINE(readability-redundant-declaration): older headers lack it
EXPORTED int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags);

int execveat(int fd, const char *path, char *const argv[], char *const environment[], int flags)
{
    return interpose(&(struct request){EXECVEAT, path, fd, .flags = flags}, argv, environment);
}

#define DEFINE_SPAWN(name, which, next_name)                                                   \
    EXPORTED spawn_function name;                                                              \
    int name(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,          \
             const posix_spawnattr_t *attributes, char *const *argv, char *const *environment) \
    {                                                                                          \
        struct request request = {which,                                                       \
                                  file,                                                        \
                                  .pid = pid,                                                  \
                                  .actions = actions,                                          \
                                  .attributes = attributes,                                    \
                                  .spawn = host_get()->next.next_name};                        \
        return interpose(&request, argv, environment);                                         \
    }

/* On x86, programs that were linked before glibc 2.15, as PyPI's ninja is, expect a posix_spawn
 * that falls back to the shell. So there are two versions of ours, as of the C library's. */
#if defined __x86_64__ && !defined __ILP32__
#define OLD_VERSION "GLIBC_2.2.5"
#elif defined __i386__
#define OLD_VERSION "GLIBC_2.2"
#endif

#ifdef OLD_VERSION
__asm__(".symver spawn_versioned, posix_spawn@@GLIBC_2.15");
__asm__(".symver spawnp_versioned, posix_spawnp@@GLIBC_2.15");
__asm__(".symver old_spawn_versioned, posix_spawn@" OLD_VERSION);
__asm__(".symver old_spawnp_versioned, posix_spawnp@" OLD_VERSION);
DEFINE_SPAWN(spawn_versioned, POSIX_SPAWN, posix_spawn)
DEFINE_SPAWN(spawnp_versioned, POSIX_SPAWNP, posix_spawnp)
DEFINE_SPAWN(old_spawn_versioned, POSIX_SPAWN, old_posix_spawn)
DEFINE_SPAWN(old_spawnp_versioned, POSIX_SPAWNP, old_posix_spawnp)
#else
DEFINE_SPAWN(posix_spawn, POSIX_SPAWN, posix_spawn)
DEFINE_SPAWN(posix_spawnp, POSIX_SPAWNP, posix_spawnp)
#endif

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
