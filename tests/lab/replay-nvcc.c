/* Stand-ins for nvcc and its cicc, chosen by the program's name.
 *
 *     nvcc [--threads N] -gencode arch=compute_80,code=sm_80 ... -c SOURCE -o OUTPUT
 *
 * As the real one does, nvcc starts a cicc for each architecture, N at a time, through posix_spawn
 * and sh, on temporary files whose names hold its process id. cicc replays SOURCE, which is as for
 * replay-cc, and adds a byte to SOURCE.steps for each step. During a step it holds one of
 * $REPLAY_CORES locks on ./cores, so starting more stages than that gains nothing. OUTPUT receives
 * the sum of all the curves. */
#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_HELD_BYTES ((size_t)1 << 30)
#define MAX_ARCHITECTURES 16
#define CORE_RETRY_US 5000
#define ARCHITECTURE_PREFIX "arch=compute_"

static int count_in(const char *text, int otherwise)
{
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static const char *last_value(char **argv, const char *option)
{
    const char *value = NULL;
    size_t length = strlen(option);
    for (; *argv; argv++) {
        if (strcmp(*argv, option) == 0)
            value = argv[1];
        else if (strncmp(*argv, option, length) == 0 && (*argv)[length] == '=')
            value = *argv + length + 1;
    }
    return value;
}

static const char *needed_value(char **argv, const char *option)
{
    const char *value = last_value(argv, option);
    if (!value)
        errx(2, "%s is missing", option);
    return value;
}

static bool read_number(FILE *file, size_t *number)
{
    char word[32];
    if (fscanf(file, "%31s", word) != 1)
        return false;
    *number = strtoull(word, NULL, 10);
    return true;
}

static void use_core(int cores_fd, size_t step_ms)
{
    int count = count_in(getenv("REPLAY_CORES"), 1);
    struct flock core = {.l_type = F_WRLCK, .l_len = 1, .l_start = getpid() % count};
    for (int tried = 1; fcntl(cores_fd, F_SETLK, &core) != 0; tried++) {
        core.l_start = (core.l_start + 1) % count;
        if (tried % count == 0)
            usleep(CORE_RETRY_US);
    }
    usleep(step_ms * 1000);
    core.l_type = F_UNLCK;
    fcntl(cores_fd, F_SETLK, &core);
}

/* Without O_APPEND, since the gate does not restart a job that appends to a file. */
static void count_step(int fd)
{
    if (lockf(fd, F_LOCK, 0) != 0 || lseek(fd, 0, SEEK_END) < 0 || write(fd, ".", 1) != 1 ||
        lseek(fd, 0, SEEK_SET) != 0 || lockf(fd, F_ULOCK, 0) != 0)
        err(1, "cannot count a step");
}

static int run_cicc(int argc, char **argv)
{
    char steps_path[PATH_MAX];
    snprintf(steps_path, sizeof steps_path, "%s.steps", needed_value(argv, "--orig_src_path_name"));
    int steps_fd = open(steps_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    int cores_fd = open("cores", O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    FILE *curve = fopen(argv[argc - 3], "re"), *ptx = fopen(needed_value(argv, "-o"), "we");
    char *memory = mmap(NULL, MAX_HELD_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    size_t step_ms;
    if (steps_fd < 0 || cores_fd < 0 || !curve || !ptx || memory == MAP_FAILED ||
        !read_number(curve, &step_ms))
        err(1, "cannot start");
    /* Huge pages would round every step up to 2 MiB. */
    madvise(memory, MAX_HELD_BYTES, MADV_NOHUGEPAGE);
    size_t page_bytes = (size_t)getpagesize(), held_bytes = 0, sum_kib = 0, kib;
    while (read_number(curve, &kib)) {
        size_t wanted_bytes = kib * 1024 / page_bytes * page_bytes;
        if (wanted_bytes < held_bytes)
            madvise(memory + wanted_bytes, held_bytes - wanted_bytes, MADV_DONTNEED);
        for (size_t at = held_bytes; at < wanted_bytes; at += page_bytes)
            memory[at] = 1;
        held_bytes = wanted_bytes;
        sum_kib += kib;
        count_step(steps_fd);
        use_core(cores_fd, step_ms);
    }
    fclose(curve);
    fprintf(ptx, "%zu\n", sum_kib);
    return fclose(ptx) != 0;
}

static void start_stage(const char *source, const char *stem, int architecture)
{
    char *command;
    if (asprintf(&command,
                 "cp %s %s.ii && \"$CICC_PATH/cicc\" --orig_src_file_name %s --orig_src_path_name "
                 "\"$PWD/%s\" -arch compute_%d %s.ii -o %s.ptx",
                 source, stem, source, source, architecture, stem, stem) < 0 ||
        posix_spawn(NULL, "/bin/sh", NULL, NULL, (char *[]){"sh", "-c", command, NULL}, environ))
        errx(1, "cannot start a stage");
    free(command);
}

static bool next_stage_fails(void)
{
    int status;
    return wait(&status) < 0 || status != 0;
}

/* Removes a stage's files, and returns its sum. */
static size_t collect(const char *stem)
{
    char path[PATH_MAX + sizeof ".ptx"];
    snprintf(path, sizeof path, "%s.ii", stem);
    unlink(path);
    snprintf(path, sizeof path, "%s.ptx", stem);
    size_t sum_kib = 0;
    FILE *ptx = fopen(path, "re");
    if (ptx) {
        read_number(ptx, &sum_kib);
        fclose(ptx);
    }
    unlink(path);
    return sum_kib;
}

static int count_threads(char **argv)
{
    const char *flags = getenv("NVCC_APPEND_FLAGS");
    const char *appended = flags ? strstr(flags, "--threads=") : NULL;
    int count = count_in(appended ? strchr(appended, '=') + 1 : last_value(argv, "--threads"), 1);
    return count ? count : count_in(getenv("REPLAY_CORES"), 1);
}

static int run_nvcc(char **argv)
{
    static char self[PATH_MAX], stems[MAX_ARCHITECTURES][PATH_MAX];
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 ||
        setenv("CICC_PATH", dirname(self), 1) != 0)
        err(1, "cannot find cicc");
    const char *source = needed_value(argv, "-c"), *temp_dir = getenv("TMPDIR");
    int thread_count = count_threads(argv), count = 0, running_count = 0;
    bool has_failed = false;
    for (char **word = argv; *word && !has_failed && count < MAX_ARCHITECTURES; word++) {
        if (strncmp(*word, ARCHITECTURE_PREFIX, strlen(ARCHITECTURE_PREFIX)) != 0)
            continue;
        if (running_count == thread_count) {
            has_failed = next_stage_fails();
            running_count--;
        }
        int architecture = count_in(*word + strlen(ARCHITECTURE_PREFIX), 0);
        char *stem = stems[count++];
        snprintf(stem, PATH_MAX, "%s/tmpxft_%08x_00000000-%d_%s.compute_%d",
                 temp_dir ? temp_dir : "/tmp", (unsigned)getpid(), count, source, architecture);
        start_stage(source, stem, architecture);
        running_count++;
    }
    for (; running_count; running_count--)
        has_failed |= next_stage_fails();
    size_t sum_kib = 0;
    for (int i = 0; i < count; i++)
        sum_kib += collect(stems[i]);
    FILE *object = has_failed ? NULL : fopen(needed_value(argv, "-o"), "we");
    if (!object)
        return 1;
    fprintf(object, "%zu\n", sum_kib);
    return fclose(object) != 0;
}

int main(int argc, char **argv)
{
    return strcmp(basename(argv[0]), "cicc") == 0 ? run_cicc(argc, argv) : run_nvcc(argv);
}
