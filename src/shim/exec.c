/* The exec and spawn functions, in place of the C library's. They may be called after vfork, in a
 * signal handler or on a small stack, so they take no lock and allocate nothing. */
#include "base/environment.h"
#include "shim/host.h"
#include "shim/route.h"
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
        return (function == POSIX_SPAWN ? next->posix_spawn : next->posix_spawnp)(
            request->pid, file, request->actions, request->attributes, argv, environment);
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

/* path has room for any of the directories and the name. */
static bool search(const char *dirs, const char *name, char *path, size_t capacity)
{
    for (const char *dir = dirs, *end = dirs;; dir = ++end) {
        while (*end && *end != ':')
            end++;
        struct stat status;
        if ((size_t)(end - dir) + string_length(name) + 2 <= capacity) {
            char *rest = string_append_bytes(path, dir, (size_t)(end - dir));
            string_append(string_append(rest, end == dir ? "./" : "/"), name);
            if (system_may(path, X_OK) && system_stat(path, &status) && S_ISREG(status.st_mode))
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
                                                   struct exec_call *call)
{
    const char *dirs = search_dirs();
    call->path_is_a_guess = !dirs;
    dirs = dirs ? dirs : DEFAULT_PATH;
    size_t capacity = longest_dir(dirs) + string_length(call->path) + 2;
    capacity = capacity < PATH_MAX ? capacity : PATH_MAX;
    char path[capacity + 1];
    call->path = search(dirs, call->path, path, capacity) ? path : NULL;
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
    if ((function == EXECVP || function == EXECVPE || function == POSIX_SPAWNP) &&
        string_basename(call->path) == call->path)
        return route_by_name(guard, call);
    if (function == EXECVEAT)
        call->path_is_a_guess = request->flags != (*request->file ? 0 : AT_EMPTY_PATH);
    if (function == FEXECVE ||
        (function == EXECVEAT && request->fd != AT_FDCWD && *request->file != '/'))
        return route_by_descriptor(guard, call);
    return route_call(guard, call);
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
    };
    int callers_errno = errno;
    int error = host->is_left_alone || !request->file ? start(&call, NULL, argv, environment)
                                                      : route(&host->guard, &call);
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

/* On x86, programs that were linked before glibc 2.15 expect a posix_spawn that falls back to the
 * shell. With a version of their own, ours leave those programs to the C library's. */
#if defined __x86_64__ && !defined __ILP32__ || defined __i386__
#define VERSIONED(name) name##_2_15
__asm__(".symver posix_spawn_2_15, posix_spawn@@GLIBC_2.15");
__asm__(".symver posix_spawnp_2_15, posix_spawnp@@GLIBC_2.15");
#else
#define VERSIONED(name) name
#endif

#define DEFINE_SPAWN(name, which)                                                                 \
    EXPORTED spawn_function VERSIONED(name);                                                      \
    int VERSIONED(name)(pid_t * pid, const char *file, const posix_spawn_file_actions_t *actions, \
                        const posix_spawnattr_t *attributes, char *const *argv,                   \
                        char *const *environment)                                                 \
    {                                                                                             \
        struct request request = {which, file, .pid = pid, .actions = actions,                    \
                                  .attributes = attributes};                                      \
        return interpose(&request, argv, environment);                                            \
    }

DEFINE_SPAWN(posix_spawn, POSIX_SPAWN)
DEFINE_SPAWN(posix_spawnp, POSIX_SPAWNP)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
