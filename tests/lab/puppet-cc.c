/* A stand-in compiler that does what its source says, so that a test can hold it at any phase.
 *
 *     puppet-cc [FLAG]... SOURCE [-o OUTPUT]
 *
 * As with gcc, a driver runs a stage that does the work and would outlive it, and a killed stage
 * gives status 1. Each attempt adds the stage's PID to SOURCE.attempts. SOURCE ends in .c, .cu or
 * .rs and holds one step to a line:
 *
 *     hold MIB      grow, as fast as a real compiler, or shrink to this much memory
 *     check         fail unless that memory still holds what was written to it
 *     work MS       pass the time, using a little CPU
 *     await FILE    the same, until FILE exists
 *     touch FILE
 *     temp MIB      make a file of this size in TMPDIR, which the driver removes as it ends
 *     write TEXT    add a line to OUTPUT, which the attempt's first write empties
 *     say TEXT      a line on stdout
 *     warn TEXT     a line on stderr
 *     sh COMMAND    fail if it fails
 *     exit STATUS
 *     first STEP    only in the first attempt
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define MAX_HELD_MIB 4096
#define NAP_MS 10
#define WORDS_PER_BLOCK (MIB / sizeof(size_t))
#define WORDS_PER_PAGE 512

static const char *source, *output = "a.out";
static bool is_first_attempt;
static char temp_path[PATH_MAX];
static size_t *blocks[MAX_HELD_MIB], held_mib;

static size_t number(const char *text)
{
    char *end;
    size_t value = strtoul(text, &end, 10);
    if (end == text || *end)
        errx(1, "error: '%s' is not a number", text);
    return value;
}

static int must_open(const char *path, int flags)
{
    int fd = open(path, flags | O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0)
        err(1, "%s", path);
    return fd;
}

static void step_hold(const char *mib)
{
    size_t wanted_mib = number(mib);
    while (held_mib > wanted_mib)
        munmap(blocks[--held_mib], MIB);
    while (held_mib < wanted_mib && held_mib < MAX_HELD_MIB) {
        blocks[held_mib++] = mmap(NULL, MIB, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        if (blocks[held_mib - 1] == MAP_FAILED)
            errx(1, "error: out of memory");
        for (size_t i = 0; i < WORDS_PER_BLOCK; i += WORDS_PER_PAGE)
            blocks[held_mib - 1][i] = held_mib * MIB + i;
        usleep(1000);
    }
}

static void step_check(const char *unused)
{
    (void)unused;
    for (size_t block = 0; block < held_mib; block++)
        for (size_t i = 0; i < WORDS_PER_BLOCK; i += WORDS_PER_PAGE)
            if (blocks[block][i] != (block + 1) * MIB + i)
                errx(1, "error: its memory has changed");
}

static void step_work(const char *ms)
{
    for (size_t naps = number(ms) / NAP_MS; naps > 0; naps--)
        usleep(NAP_MS * 1000);
}

static void step_await(const char *path)
{
    while (access(path, F_OK) != 0)
        usleep(NAP_MS * 1000);
}

static void step_touch(const char *path)
{
    close(must_open(path, 0));
}

static void step_temp(const char *mib)
{
    int fd = must_open(temp_path, O_TRUNC);
    for (size_t i = 0; i < number(mib); i++, usleep(1000))
        if ((errno = posix_fallocate(fd, (off_t)(i * MIB), MIB)) != 0)
            err(1, "error: %s", temp_path);
    close(fd);
}

static void step_write(const char *text)
{
    static int fd = -1;
    if (fd < 0)
        fd = must_open(output, O_TRUNC);
    dprintf(fd, "%s\n", text);
}

static void step_say(const char *text)
{
    dprintf(STDOUT_FILENO, "%s\n", text);
}

static void step_warn(const char *text)
{
    dprintf(STDERR_FILENO, "%s\n", text);
}

static void step_sh(const char *command)
{
    if (system(command) != 0)
        exit(1);
}

static void step_exit(const char *status)
{
    exit((int)number(status));
}

static void run_step(const char *line);

static void step_first(const char *line)
{
    if (is_first_attempt)
        run_step(line);
}

static void run_step(const char *line)
{
    static const struct {
        const char *prefix;
        void (*run)(const char *argument);
    } STEPS[] = {
        {"hold ", step_hold},   {"work ", step_work},   {"await ", step_await},
        {"touch ", step_touch}, {"temp ", step_temp},   {"write ", step_write},
        {"say ", step_say},     {"warn ", step_warn},   {"sh ", step_sh},
        {"exit ", step_exit},   {"first ", step_first}, {"check", step_check},
    };
    for (size_t i = 0; i < sizeof STEPS / sizeof *STEPS; i++) {
        size_t length = strlen(STEPS[i].prefix);
        if (strncmp(line, STEPS[i].prefix, length) == 0) {
            STEPS[i].run(line + length);
            return;
        }
    }
    errx(1, "error: '%s' is not a step", line);
}

static void note_attempt(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.attempts", source);
    int fd = must_open(path, O_APPEND);
    is_first_attempt = lseek(fd, 0, SEEK_END) == 0;
    dprintf(fd, "%d\n", getpid());
    close(fd);
}

static void remove_temp(void)
{
    unlink(temp_path);
}

static void on_ending(int number)
{
    remove_temp();
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_endings(void (*handler)(int))
{
    static const int SIGNALS[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++)
        if (signal(SIGNALS[i], handler) == SIG_IGN)
            signal(SIGNALS[i], SIG_IGN);
}

static int run_stage(void)
{
    FILE *script = fopen(source, "re");
    if (!script)
        err(1, "%s", source);
    handle_endings(SIG_DFL);
    note_attempt();
    for (char line[4096]; fgets(line, sizeof line, script);) {
        line[strcspn(line, "\n")] = '\0';
        run_step(line);
    }
    return fclose(script);
}

static bool is_source(const char *word)
{
    const char *dot = strrchr(word, '.');
    return dot && (!strcmp(dot, ".c") || !strcmp(dot, ".cu") || !strcmp(dot, ".rs"));
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "-o") == 0 && i + 1 < argc)
            output = argv[++i];
        else if (is_source(argv[i]))
            source = argv[i];
    }
    if (!source)
        errx(2, "usage: puppet-cc [FLAG]... SOURCE [-o OUTPUT]");

    const char *dir = getenv("TMPDIR");
    snprintf(temp_path, sizeof temp_path, "%s/puppet.%d", dir ? dir : "/tmp", getpid());
    atexit(remove_temp);
    handle_endings(on_ending);
    pid_t stage = fork();
    if (stage == 0)
        return run_stage();
    int status;
    if (stage < 0 || waitpid(stage, &status, 0) < 0)
        err(1, "fatal error: cannot execute the stage: vfork");
    if (WIFSIGNALED(status))
        errx(1, "fatal error: %s signal terminated the stage", strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status);
}
