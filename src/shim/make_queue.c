#include "shim/make_queue.h"

#include "plan/shim_names.h"
#include "shim/helper.h"
#include "shim/system.h"

#include <time.h>

#define MAX_CHILDREN 4096
/* A count of the user's, which a jobserver shows, is not questioned up to this. */
#define TRUSTED_COUNT 128
/* Asking the wrapper takes about 2 ms, and a build may have a hundred makes. Looking at a child
 * takes a few microseconds. */
#define SOME_ROOM_PAUSE_MS 1000
#define NO_ROOM_PAUSE_MS 4000
#define LEAST_NAP_US 2000
#define NAP_US_PER_CHILD 100

static struct {
    pid_t make;
    size_t allowed_count; /* it only grows: a child that replaces another lengthens no queue */
    unsigned long next_question_ms;
    size_t count;
    pid_t children[MAX_CHILDREN];
} queue;

struct kernel_time {
    unsigned long s, ns;
};

void make_queue_begin(void)
{
    queue.make = (pid_t)syscall(SYS_getpid);
    queue.allowed_count = 1;
}

void make_queue_add(pid_t child)
{
    if (queue.make && child != queue.make && queue.count < MAX_CHILDREN)
        queue.children[queue.count++] = child;
}

static const char *proc_path(char *path, pid_t pid, const char *name)
{
    string_append(string_append_number(string_append(path, "/proc/"), (unsigned long)pid), name);
    return path;
}

/* One that has ended has no program, though make has not yet waited for it. */
static void forget_ended_children(void)
{
    for (size_t i = queue.count; i-- > 0;) {
        char path[40], first_byte;
        proc_path(path, queue.children[i], "/exe");
        if (syscall(SYS_readlinkat, AT_FDCWD, path, &first_byte, 1) < 0)
            queue.children[i] = queue.children[--queue.count];
    }
}

/* make blocks the signals that end it while it starts a child. They are among the first 16. */
static bool is_make_signalled(void)
{
    static char status[4096];
    char path[40];
    proc_path(path, queue.make, "/status");
    status[system_drain(system_open(path), status, sizeof status - 1)] = '\0';
    const char *line = string_find(status, "\nShdPnd:");
    const char *end = line ? string_find(line + 1, "\n") : NULL;
    return end && !string_after(end - string_length("0000"), "0000");
}

/* The allowance doubles at most, so that several makes that ask at once cannot go far too high. */
static void ask_for_more(const struct guard *guard)
{
    struct kernel_time now = {0, 0};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    unsigned long now_ms = now.s * 1000 + now.ns / 1000000;
    if (queue.next_question_ms && (long)(queue.next_question_ms - now_ms) > 0)
        return;
    char count[24];
    string_append_number(count, queue.count);
    size_t room = (size_t)helper_run(guard, &(struct helper_call){SHIM_ROOM, count, NULL, -1, -1});
    queue.allowed_count += room < queue.count ? room : queue.count;
    bool is_refused = room < queue.count && room < SHIM_MAX_ROOM;
    queue.next_question_ms =
        is_refused ? now_ms + (room ? SOME_ROOM_PAUSE_MS : NO_ROOM_PAUSE_MS) : 0;
}

void make_queue_await_room(const struct guard *guard, char *const *environment)
{
    if (!queue.make)
        return;
    const char *flags = environment_get(environment, "MAKEFLAGS");
    if (queue.allowed_count < TRUSTED_COUNT && flags && string_find(flags, "--jobserver-"))
        queue.allowed_count = TRUSTED_COUNT;
    while (queue.count >= queue.allowed_count || queue.count == MAX_CHILDREN) {
        forget_ended_children();
        if (queue.count >= queue.allowed_count)
            ask_for_more(guard);
        if (queue.count < queue.allowed_count || is_make_signalled())
            return;
        struct kernel_time nap = {0, (LEAST_NAP_US + queue.count * NAP_US_PER_CHILD) * 1000};
        syscall(SYS_nanosleep, &nap, NULL);
    }
}
