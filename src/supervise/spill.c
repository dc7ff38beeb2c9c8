#include "supervise/spill.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/number.h"
#include "base/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SPILL_LIBRARY "libbuildguard-spill.so"
#define STRAGGLER_WAIT_MS 5000
#define STRAGGLER_POLL_MS 10

static const char *find_obstacle(struct spill *spill, const struct job *job, uint64_t limit_bytes)
{
    if (spill->settings->spill_bytes == 0)
        return "--spill is 0";
    if (job->is_task)
        return "only compilers and linkers are spilled";
    if (job->handling != HANDLING_RESTART)
        return job->reason;
    if (job->spill_obstacle)
        return job->spill_obstacle;
    if (limit_bytes < SPILL_MIN_LIMIT_BYTES)
        return "the limit is too small to hold even a compiler's code";
    spill->library = private_file_find(SPILL_LIBRARY);
    return spill->library ? NULL : "this installation lacks " SPILL_LIBRARY;
}

void spill_init(struct spill *spill, const struct job *job, const struct settings *settings,
                uint64_t limit_bytes)
{
    *spill = (struct spill){.settings = settings, .control_fd = -1, .library_fd = -1};
    const char *obstacle = find_obstacle(spill, job, limit_bytes);
    spill->obstacle = obstacle ? must(strdup(obstacle)) : NULL;
}

static void forget_attempt(struct spill *spill)
{
    if (spill->control)
        munmap(spill->control, sizeof *spill->control);
    file_close(&spill->control_fd);
    file_close(&spill->library_fd);
    free(spill->dir.path);
    free(spill->obstacle);
    *spill = (struct spill){spill->settings, spill->library, .control_fd = -1, .library_fd = -1};
}

void spill_free(struct spill *spill)
{
    forget_attempt(spill);
    free(spill->library);
}

/* Returns 0 or a negative errno. */
static int make_control(struct spill *spill)
{
    int fd = spill->control_fd = file_above_stdio(memfd_create("spill", MFD_CLOEXEC));
    if (fd >= 0 && !file_may_grow(fd, sizeof *spill->control))
        return -EFBIG;
    if (fd < 0 || ftruncate(fd, sizeof *spill->control) != 0)
        return -errno;
    void *control = mmap(NULL, sizeof *spill->control, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (control == MAP_FAILED)
        return -errno;
    spill->control = control;
    spill->owner = getpid();
    /* The loader splits LD_PRELOAD at blanks and colons, and expands dollars, with no escape. */
    if (strpbrk(spill->library, " :$"))
        spill->library_fd = file_above_stdio(open(spill->library, O_RDONLY | O_CLOEXEC));
    return 0;
}

bool spill_begin(struct spill *spill, const char *state_dir, uint64_t limit_bytes,
                 uint64_t room_bytes)
{
    const struct settings *settings = spill->settings;
    uint64_t bound_bytes =
        known_or(settings->spill_bytes, mul_u64(limit_bytes, SPILL_DISK_OVER_LIMIT));
    forget_attempt(spill);
    spill->obstacle = spill_dir_choose(&spill->dir, settings->spill_dir, state_dir, bound_bytes);
    int error = spill->obstacle ? 0 : make_control(spill);
    if (error)
        spill->obstacle = text_format("no memory could be shared with it (%s)", strerror(-error));
    if (spill->obstacle)
        return false;
    struct spill_control *control = spill->control;
    control->magic = SPILL_CONTROL_MAGIC;
    control->memory_bytes = min_u64(room_bytes, limit_bytes) / SPILL_MEMORY_DIVISOR;
    control->max_disk_bytes = min_u64(bound_bytes, spill->dir.room_bytes);
    snprintf(control->dir, sizeof control->dir, "%s", spill->dir.path);
    spill->sampled_ms = monotonic_ms();
    return true;
}

/* Allocators take their memory by sbrk or raw system calls, which the library cannot redirect. To
 * come before one is not enough, since it also serves C++'s new, and may serve strdup. */
static char *add_preloads_but_allocators(char *list, const char *preloads)
{
    AUTO_FREE char *copy = must(strdup(preloads ? preloads : ""));
    for (char *rest = copy, *item; (item = strsep(&rest, ": "));) {
        if (!*item || strstr(text_basename(item), "malloc"))
            continue;
        AUTO_FREE char *start = list;
        list = text_format("%s:%s", start, item);
    }
    return list;
}

/* These paths lead to the supervisor's descriptors, so the job inherits none, and may close any. */
void spill_edit_environment(const struct spill *spill, struct words *environment)
{
    char *own = spill->library_fd < 0
                    ? text_format("LD_PRELOAD=%s", spill->library)
                    : text_format("LD_PRELOAD=/proc/%d/fd/%d", spill->owner, spill->library_fd);
    words_set_variable(environment, add_preloads_but_allocators(
                                        own, environment_get(environment->items, "LD_PRELOAD")));
    words_set_variable(environment, text_format(VARIABLE_SPILL_CONTROL "=/proc/%d/fd/%d",
                                                spill->owner, spill->control_fd));
    /* It was meant for the user's jemalloc, and ours would obey it too. */
    if (environment_get(environment->items, "MALLOC_CONF"))
        words_set_variable(environment, text_format("MALLOC_CONF="));
}

static uint64_t disk_bytes_of(const struct spill_control *control, pid_t pid)
{
    for (size_t i = 0; i < SPILL_MAX_PROCESSES; i++)
        if (control->accounts[i].pid == pid)
            return control->accounts[i].disk_bytes;
    return 0;
}

uint64_t spill_sample(struct spill *spill, const struct tree *tree)
{
    uint64_t disk_bytes = 0, now_ms = monotonic_ms();
    struct process_times times = {0};
    bool awaits_disk = false;
    for (size_t i = 0; i < tree->member_count; i++) {
        const struct process *process = &tree->members[i].process;
        struct process_times own = process_read_times(process->pid);
        times.user_ms += own.user_ms;
        times.system_ms += own.system_ms;
        disk_bytes += disk_bytes_of(spill->control, process->pid);
        awaits_disk |= process->state == 'D';
    }
    /* A longer gap means that we were suspended, and the job with us. */
    uint64_t waited_ms = awaits_disk ? min_u64(now_ms - spill->sampled_ms, 2 * SPILL_LOOK_MS) : 0;
    spill->is_thrashing |= thrashing_add(
        &spill->thrashing, waited_ms + sub_u64(times.system_ms, spill->times.system_ms),
        sub_u64(times.user_ms, spill->times.user_ms));
    spill->sampled_ms = now_ms;
    spill->times = times;
    return disk_bytes;
}

uint64_t spill_peak_disk_bytes(const struct spill *spill)
{
    return spill->control ? spill->control->peak_disk_bytes : 0;
}

static bool holds_heap(const struct spill_account *account)
{
    struct process process;
    return account->disk_bytes && process_read(account->pid, &process) && process.state != 'Z';
}

/* Each process checks its heap as it exits, and mold's worker exits a moment after the job. */
bool spill_check_damage(const struct spill *spill)
{
    uint64_t deadline_ms = monotonic_ms() + STRAGGLER_WAIT_MS;
    for (size_t i = 0; i < SPILL_MAX_PROCESSES; i++)
        while (holds_heap(&spill->control->accounts[i]) && monotonic_ms() < deadline_ms)
            sleep_ms(STRAGGLER_POLL_MS);
    return spill->control->write_error != 0;
}

static char *describe_failure(const struct spill *spill)
{
    const struct spill_control *control = spill->control;
    const char *dir = spill->dir.path;
    int error = control->refusal_error;
    if (control->write_error)
        return text_format("its heap could not be written to %s (%s)", dir,
                           strerror(control->write_error));
    if (error == SPILL_ERROR_BOUND && control->max_disk_bytes == spill->dir.room_bytes)
        return text_format("the disk of %s is too full, with only %s to spare", dir,
                           SIZE_TEXT(spill->dir.room_bytes));
    if (error == SPILL_ERROR_BOUND)
        return text_format("it needs more than the %s of disk that --spill allows",
                           SIZE_TEXT(control->max_disk_bytes));
    if (error)
        return text_format("%s took no more of its heap (%s)", dir, strerror(error));
    if (spill->is_thrashing)
        return text_format("it was thrashing, with less than %d s of work in %d s of paging",
                           THRASHING_MIN_WORK_MS / 1000, THRASHING_MAX_PAGING_MS / 1000);
    return must(strdup(control->peak_disk_bytes
                           ? "too much of its memory could not be moved to the disk"
                           : "none of its memory could be moved to the disk, as with a program "
                             "that is statically linked or does not use glibc"));
}

void spill_note_failure(struct spill *spill)
{
    free(spill->obstacle);
    spill->obstacle = describe_failure(spill);
}
