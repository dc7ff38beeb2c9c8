/* A stand-in compiler that replays a memory curve, so that two cores can play ninety-six.
 *
 *     replay-cc [FLAG]... -c SOURCE -o OUTPUT
 *
 * SOURCE holds a step length in milliseconds, then the KiB to hold during each step. As with gcc,
 * a driver runs a stage that holds the memory, OUTPUT is empty until the end, and a killed stage
 * gives status 1. OUTPUT receives the sum of the curve. Each step adds a byte to OUTPUT.steps,
 * which therefore counts repeated work. */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_HELD_BYTES ((size_t)16 << 30)

static bool read_number(FILE *curve, size_t *number)
{
    char word[32];
    if (fscanf(curve, "%31s", word) != 1)
        return false;
    char *end;
    *number = strtoull(word, &end, 10);
    if (*end != '\0')
        errx(1, "error: '%s' is not a number", word);
    return true;
}

static char *reserve_address_space(void)
{
    char *memory = mmap(NULL, MAX_HELD_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    /* Huge pages would round every step up to 2 MiB. */
    madvise(memory, MAX_HELD_BYTES, MADV_NOHUGEPAGE);
    return memory;
}

/* Grows or shrinks the touched part of memory, and returns its new size. */
static size_t hold(char *memory, size_t held_bytes, size_t wanted_kib)
{
    if (wanted_kib > MAX_HELD_BYTES / 1024)
        errx(1, "error: %zu KiB is too much", wanted_kib);
    size_t page_bytes = (size_t)getpagesize();
    size_t wanted_bytes = wanted_kib * 1024 / page_bytes * page_bytes;
    if (wanted_bytes < held_bytes)
        madvise(memory + wanted_bytes, held_bytes - wanted_bytes, MADV_DONTNEED);
    for (size_t at = held_bytes; at < wanted_bytes; at += page_bytes)
        memory[at] = 1;
    return wanted_bytes;
}

/* Not with O_APPEND, which the gate must take for a lasting effect that forbids a restart. */
static int open_step_log(const char *output)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.steps", output);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0 || lseek(fd, 0, SEEK_END) < 0)
        err(1, "%s", path);
    return fd;
}

static int replay(const char *source, const char *output)
{
    FILE *curve = fopen(source, "re");
    if (!curve)
        err(1, "%s", source);
    size_t step_ms;
    if (!read_number(curve, &step_ms))
        errx(1, "error: %s is empty", source);
    int steps_fd = open_step_log(output);
    FILE *object = fopen(output, "we");
    if (!object)
        err(1, "%s", output);

    char *memory = reserve_address_space();
    size_t held_bytes = 0, sum_kib = 0, kib;
    while (read_number(curve, &kib)) {
        held_bytes = hold(memory, held_bytes, kib);
        sum_kib += kib;
        if (write(steps_fd, ".", 1) != 1)
            err(1, "%s.steps", output);
        usleep(step_ms * 1000);
    }
    fclose(curve);
    fprintf(object, "%zu\n", sum_kib);
    return fclose(object) != 0;
}

int main(int argc, char **argv)
{
    const char *source = NULL, *output = NULL;
    for (int i = 1; i + 1 < argc; i++) {
        if (strcmp(argv[i], "-c") == 0)
            source = argv[i + 1];
        if (strcmp(argv[i], "-o") == 0)
            output = argv[i + 1];
    }
    if (!source || !output)
        errx(2, "usage: replay-cc [FLAG]... -c SOURCE -o OUTPUT");

    pid_t stage = fork();
    if (stage == 0)
        _exit(replay(source, output));
    int status;
    if (stage < 0 || waitpid(stage, &status, 0) < 0)
        err(1, "cannot run the stage");
    if (WIFSIGNALED(status))
        warnx("stage ended by signal %d", WTERMSIG(status));
    return status != 0;
}
