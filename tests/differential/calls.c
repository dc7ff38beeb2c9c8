/* Makes generated calls of every function that the shim stands in for, and prints all that can be
 * seen of them. `interposers` compares that with and without the shim.
 *
 *     calls --seeds FIRST COUNT
 *
 * With any other words it is the child, and prints what it was started with. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT_OF(items) (sizeof(items) / sizeof *(items))
#define PICK(...) ((const char *[]){__VA_ARGS__})[below(COUNT_OF(((const char *[]){__VA_ARGS__})))]
#define MAX_WORDS 4096
#define MAX_FD 64
#define SMALL_STACK_BYTES 16384
#define MAX_WORD_BYTES ((size_t)128 << 10)
/* With this stack the kernel takes four words of the largest size, and no more. */
#define STACK_LIMIT_BYTES (16 * MAX_WORD_BYTES)

#if defined __GLIBC__ && __GLIBC_MINOR__ >= 34
#define EXECVEAT "execveat"
#else
#define EXECVEAT "fexecve"
#define execveat(...) abort()
#endif

static void print_descriptors(const char *whose)
{
    printf("%s descriptors:", whose);
    for (int fd = 0; fd < MAX_FD; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf(" %d%s", fd, fcntl(fd, F_GETFD) ? "c" : "");
    putchar('\n');
}

static int compare_texts(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static int report(int argc, char **argv, char **environment)
{
    int first_errno = errno;
    size_t count = 0;
    while (environment[count])
        count++;
    unsigned long page_bytes = 0;
    for (unsigned long *pair = (unsigned long *)(environment + count + 1); *pair; pair += 2)
        page_bytes = *pair == AT_PAGESZ ? pair[1] : page_bytes;
    /* A shell gives its variables in no fixed order. */
    if (argc > 1 && strcmp(argv[1], "shell") == 0)
        qsort(environment, count, sizeof *environment, compare_texts);
    for (int i = 0; i < argc; i++)
        printf("word %.80s (%zu)\n", argv[i], strlen(argv[i]));
    for (size_t i = 0; i < count; i++)
        if (strncmp(environment[i], "MANY", 4) != 0)
            printf("variable %.80s (%zu)\n", environment[i], strlen(environment[i]));
    char dir[PATH_MAX];
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    printf("%zu variables, page %lu, errno %d, in %s, USR1 blocked %d, USR2 ignored %d\n", count,
           page_bytes, first_errno, getcwd(dir, sizeof dir), sigismember(&blocked, SIGUSR1),
           signal(SIGUSR2, SIG_DFL) == SIG_IGN);
    print_descriptors("child's");
    /* The gate runs a compiler again if it is killed. */
    if (getenv("KILLED") && argc == 1 && fflush(stdout) == 0)
        raise(SIGKILL);
    return argc;
}

static uint64_t state;

static size_t below(size_t bound)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % bound;
}

static char *join(const char *first, const char *second, const char *third)
{
    char *text;
    if (asprintf(&text, "%s%s%s", first, second, third) < 0)
        abort();
    return text;
}

static char *long_word(size_t bytes)
{
    char *word = calloc(bytes + 1, 1);
    memset(word, 'x', bytes);
    memcpy(word, "LONG=", 5); // NOLINT(bugprone-not-null-terminated-result)
    return word;
}

static char here[PATH_MAX];

static struct {
    const char *function, *path;
    char *argv[MAX_WORDS], *variables[MAX_WORDS], *own_variables[2], **environment;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int has_actions, uses_vfork, wait_choice, fd, flags;
    volatile int error;
} call;

static int is(const char *function)
{
    return strcmp(call.function, function) == 0;
}

/* `interposers` makes these files, in bin and with other contents in other/bin. */
static void choose_path(void)
{
    const char *name = below(2) ? PICK("dynamic", "gcc", "static", "script", "link", "swapped")
                                : PICK("text", "lost", "plain", "directory", "missing", "loop",
                                       "foreign", "truncated", "dynamic/x", "cc", "c++", "g++",
                                       "ld", "only-other", "", long_word(300));
    int searches = strstr(call.function, "vp") || is("execlp") || is("posix_spawnp");
    const char *dir =
        searches && below(4) ? "" : PICK("bin/", "./bin/", "", join(here, "/bin/", ""));
    call.path = join(dir, name, "");
    if (below(25) == 0 && dup2(open(call.path, O_RDONLY | O_CLOEXEC), 30) == 30) {
        fcntl(30, F_SETFD, below(2) ? FD_CLOEXEC : 0);
        call.path = "/proc/self/fd/30";
    }
    printf("%s %.80s\n", call.function, call.path);
    if (below(20) == 0 && (is("execve") || is("execv") || is("posix_spawn")))
        call.path = (const char *)8;
}

static char *choose_search_path(void)
{
    char *text = join("PATH=", "", "");
    for (size_t i = 0, count = 1 + below(4); i < count; i++)
        text = join(text, i ? ":" : "",
                    PICK("", ".", "bin", "bin", "other/bin", "missing", "bin/dynamic",
                         join(here, "/bin", ""), join(here, "/other/bin/", "")));
    return below(12) ? text : NULL;
}

static void choose_lists(void)
{
    const char *words[] = {PICK("name", "", "-name"), "-c", "a.c", "-o", PICK("a.o", "it's \"a\"")};
    size_t word_count = below(12) ? COUNT_OF(words) : below(2), count = 0;
    memcpy(call.argv, words, word_count * sizeof *words);
    for (size_t i = below(6); i > 0; i--)
        call.variables[count++] = (char *)PICK(
            "A=1", "A=2", "B=", "no value", "=no name", "TWO=lines\nof \x1f text", "HOME=/nowhere",
            "MAX_JOBS=3", "LD_LIBRARY_PATH=/nowhere", "LD_BIND_NOW=1", "BUILDGUARD_QUIET=1",
            "BUILDGUARD_DISABLE=1", "MAKEFLAGS=-j", "TMPDIR=.", "KILLED=1");
    if (below(4) == 0)
        call.variables[count++] = join("LD_PRELOAD=", PICK("", ":", " "),
                                       below(2) ? "" : join(here, "/hook.so", PICK("", ":")));
    size_t size = below(24);
    for (size_t i = 0; size == 0 && i < 2000; i++)
        call.variables[count++] = "MANY=1";
    if (size == 1)
        call.variables[count++] = long_word(MAX_WORD_BYTES - 1 + below(2));
    for (size_t i = 0; size == 2 && i < 4; i++)
        call.variables[count++] = long_word(MAX_WORD_BYTES - 1 - (i ? 0 : below(1500)));
    call.own_variables[0] = choose_search_path();
    printf("%s\n", call.own_variables[0] ? call.own_variables[0] : "no PATH");
    int takes_own = !is("execve") && !is("execvpe") && !is("execle") && !is("fexecve") &&
                    !is("execveat") && !strstr(call.function, "spawn");
    call.variables[count] = takes_own ? call.own_variables[0] : NULL;
    call.environment = below(16) ? call.variables : NULL;
    environ = takes_own ? call.environment : call.own_variables;
}

static void choose_actions(void)
{
    posix_spawn_file_actions_t *actions = &call.actions;
    posix_spawn_file_actions_init(actions);
    call.has_actions = below(4) > 0;
    for (size_t i = below(4); i > 0; i--) {
        size_t kind = below(8);
        printf("action %zu\n", kind);
        if (kind < 2)
            posix_spawn_file_actions_addchdir_np(
                actions, PICK("other", "other", "bin", "missing", join(here, "/other", "")));
        else if (kind == 2)
            posix_spawn_file_actions_addfchdir_np(actions, open("other", O_RDONLY | O_CLOEXEC));
        else if (kind < 5) /* this one fails if it is carried out twice */
            posix_spawn_file_actions_addopen(actions, 20, join(here, "/once", ""),
                                             O_WRONLY | O_CREAT | O_EXCL, 0600);
        else if (kind == 5)
            posix_spawn_file_actions_adddup2(actions, below(4) ? 1 : 50, 21);
        else if (kind == 6)
            posix_spawn_file_actions_addclose(actions, 0);
        else
            posix_spawn_file_actions_addopen(actions, 22, PICK("a.c", "missing"), O_RDONLY, 0);
    }
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    posix_spawnattr_init(&call.attributes);
    posix_spawnattr_setsigmask(&call.attributes, &blocked);
    posix_spawnattr_setflags(&call.attributes, below(3) ? 0 : POSIX_SPAWN_SETSIGMASK);
}

static void call_exec(void)
{
    const char *path = call.path;
    char **w = call.argv;
    if (is("execve"))
        execve(path, w, call.environment);
    else if (is("execv"))
        execv(path, w);
    else if (is("execvp"))
        execvp(path, w);
    else if (is("execvpe"))
        execvpe(path, w, call.environment);
    else if (is("execl"))
        execl(path, "name", "-c", "a.c", "-o", "a.o", (char *)NULL);
    else if (is("execlp"))
        execlp(path, "name", "-c", "a.c", "-o", "a.o", (char *)NULL);
    else if (is("execle"))
        execle(path, "name", (char *)NULL, call.environment);
    else if (is("fexecve"))
        fexecve(call.fd, w, call.environment);
    else
        execveat(call.fd, call.flags & AT_EMPTY_PATH ? "" : path, w, call.environment, call.flags);
    call.error = errno;
}

static int call_shell(void)
{
    const char *command = join(PICK("", "", "", "exec ", "-", "echo \"$0\" $#; ", "'"), call.path,
                               PICK(" shell -c a.c -o a.o", " shell 'it'\\''s'; exit 3"));
    if (is("system"))
        return system(below(20) ? command : NULL);        // NOLINT(cert-env33-c)
    FILE *stream = popen(command, below(20) ? "r" : "x"); // NOLINT(cert-env33-c)
    call.error = stream ? 0 : errno;
    for (int byte; stream && (byte = getc(stream)) != EOF;)
        putchar(byte);
    return stream ? pclose(stream) : -1;
}

static int status;

static pid_t call_wait(pid_t child)
{
    struct rusage usage;
    int *wanted = call.wait_choice % 5 ? &status : NULL;
    if (call.wait_choice % 4 == 0)
        return wait(wanted);
    if (call.wait_choice % 4 == 1)
        return wait3(wanted, 0, &usage);
    return call.wait_choice % 4 == 2 ? wait4(child, wanted, 0, NULL) : waitpid(child, wanted, 0);
}

static void *make_call(void *unused)
{
    pid_t child = 0;
    if (is("system") || is("popen")) {
        status = call_shell();
    } else if (strstr(call.function, "spawn")) {
        call.error = (is("posix_spawn") ? posix_spawn : posix_spawnp)(
            &child, call.path, call.has_actions ? &call.actions : NULL, &call.attributes, call.argv,
            call.environment);
        child = call.error ? 0 : child;
        // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    } else if ((child = call.uses_vfork ? vfork() : fork()) == 0) {
        call_exec();
        (call.uses_vfork ? _exit : _Exit)(call.error);
        // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    }
    if (child > 0 && call_wait(child) != child)
        abort();
    return unused;
}

/* For the functions that are given an environment and search no PATH, which never read environ. */
static void *spoil_environ(void *unused)
{
    environ = (char **)8;
    return make_call(unused);
}

static void run_seed(void)
{
    call.function = PICK("execve", "execv", "execvp", "execvpe", "execl", "execlp", "execle",
                         "fexecve", EXECVEAT, "posix_spawn", "posix_spawn", "posix_spawnp",
                         "posix_spawnp", "posix_spawnp", "system", "popen");
    choose_path();
    choose_lists();
    if (strstr(call.function, "spawn"))
        choose_actions();
    call.uses_vfork = (int)below(2);
    call.wait_choice = (int)below(20);
    call.flags = (int[]){0, 0, AT_EMPTY_PATH, AT_SYMLINK_NOFOLLOW}[below(4)];
    if (is("fexecve") || is("execveat")) {
        const char *file =
            is("fexecve") || call.flags == AT_EMPTY_PATH ? call.path : PICK(".", "other");
        call.fd = open(file, (below(2) ? O_RDONLY : O_PATH) | (below(2) ? O_CLOEXEC : 0));
        call.fd = is("execveat") && below(5) == 0 ? AT_FDCWD : call.fd;
    }
    if (below(4) == 0)
        signal(SIGUSR2, SIG_IGN);
    fflush(stdout);

    int reads_environ = !is("execve") && !is("posix_spawn") && !is("execle") && !is("fexecve");
    void *(*start)(void *) = reads_environ || below(2) ? make_call : spoil_environ;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, SMALL_STACK_BYTES);
    pthread_t thread;
    if (below(2))
        start(NULL);
    else if (pthread_create(&thread, &small, start, NULL) != 0 || pthread_join(thread, NULL) != 0)
        abort();
    printf("errno %d, status %#x, file made %d, children left %d\n", call.error, (unsigned)status,
           unlink("once") == 0, waitpid(-1, NULL, WNOHANG) >= 0);
    print_descriptors("parent's");
}

int main(int argc, char **argv, char **environment)
{
    if (argc != 4 || strcmp(argv[1], "--seeds") != 0)
        return report(argc, argv, environment);
    if (!getcwd(here, sizeof here) ||
        setrlimit(RLIMIT_STACK, &(struct rlimit){STACK_LIMIT_BYTES, STACK_LIMIT_BYTES}) != 0)
        return 1;
    uint64_t first = strtoull(argv[2], NULL, 10), count = strtoull(argv[3], NULL, 10);
    for (uint64_t seed = first; seed < first + count; seed++) {
        printf("seed %lu\n", (unsigned long)seed);
        fflush(stdout);
        state = seed * 0x9e3779b97f4a7c15U;
        if (fork() == 0) {
            run_seed();
            exit(0);
        }
        int ending;
        if (wait(&ending) < 0 || ending != 0)
            printf("the caller ended with %#x\n", (unsigned)ending);
    }
    return 0;
}
