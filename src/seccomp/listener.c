#include "seccomp/listener.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/size.h"
#include "probe/kernel.h"
#include "seccomp/held_job.h"
#include "supervise/keeper.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#define MAX_WATCHES 4096 /* compilers past these run ungated */
#define MAX_ANCESTORS 256
#define MAX_ENVIRONMENT_BYTES (6 * MIB)
/* For the last watchers to write their journal lines, before a container ends with us. */
#define GRACE_MS 500

struct listener {
    int fd;
    const struct settings *settings;
    struct watch *watches; /* shared with the watchers; NULL if that failed */
    size_t extent;         /* no watch from here on has been used */
};

/* 0 when the process has gone. */
static pid_t read_status_pid(pid_t pid, const char *key)
{
    AUTO_FREE char *dir = text_format("/proc/%d", pid);
    return (pid_t)known_or(kernel_read_key(&(struct kernel){0}, dir, "status", key), 0);
}

static bool is_admitted(const struct listener *listener, pid_t pid)
{
    for (size_t i = 0; i < listener->extent; i++) {
        const struct watch *watch = &listener->watches[i];
        if (watch->watcher && watch->process == pid && watch->admitted)
            return true;
    }
    return false;
}

/* Whether it is a wrapper that the shim has started, by the environment that it started with. */
static bool is_marked(pid_t pid)
{
    AUTO_FREE char *path = text_format("/proc/%d/environ", pid);
    size_t length = 0;
    AUTO_FREE char *entries = file_read(path, MAX_ENVIRONMENT_BYTES, &length);
    for (size_t at = 0; at < length; at += strlen(entries + at) + 1)
        if (environment_get((char *[]){entries + at, NULL}, VARIABLE_IN_JOB))
            return true;
    return false;
}

/* A driver's linker is part of the driver's job. */
static bool is_in_job(const struct listener *listener, pid_t pid, bool or_supervised)
{
    for (int depth = 0; depth < MAX_ANCESTORS && pid > 1 && pid != getpid(); depth++) {
        if (is_admitted(listener, pid) || (or_supervised && is_marked(pid)))
            return true;
        pid = read_status_pid(pid, "PPid");
    }
    return false;
}

static struct watch *find_watch(const struct listener *listener, pid_t watcher)
{
    for (size_t i = 0; i < listener->extent; i++)
        if (listener->watches[i].watcher == watcher)
            return &listener->watches[i];
    return NULL;
}

static bool start_watcher(struct listener *listener, const struct held_exec *exec, pid_t process,
                          const struct held_call *call)
{
    struct watch *watch = find_watch(listener, 0);
    if (!watch && listener->watches && listener->extent < MAX_WATCHES)
        watch = &listener->watches[listener->extent++];
    if (!watch) {
        log_line("%s: is passed through, because no more jobs can be watched", call->path);
        return false;
    }
    *watch = (struct watch){.process = process, .exec = *exec};
    pid_t watcher = fork();
    if (watcher == 0) {
        file_drop_descriptors(listener->fd, -1);
        watcher_run(watch, call, listener->settings);
        _exit(0);
    }
    if (watcher > 0)
        watch->watcher = watcher;
    else
        log_failure("start a process to watch", call->path, errno);
    return watcher > 0;
}

static void answer_next(struct listener *listener)
{
    struct held_exec exec;
    if (!held_exec_receive(listener->fd, &exec))
        return;
    __attribute__((cleanup(held_call_free))) struct held_call call = {0};
    enum exec_class class = classify_exec(&exec, listener->settings, &call);
    if (class == EXEC_COMPILER) {
        pid_t process = read_status_pid(exec.thread, "Tgid");
        if (process && !is_in_job(listener, process, true) && !keeper_is_above(process) &&
            start_watcher(listener, &exec, process, &call))
            return;
    }
    /* A held job's environment is not marked, so the shim would make a second job of its linker.
     * Refusing the shim's exec of the wrapper makes it run the linker directly. */
    bool is_repeat =
        class == EXEC_SHIM_CALL && listener->extent && is_in_job(listener, exec.thread, false);
    held_exec_answer(&exec, is_repeat ? EALREADY : 0);
}

/* A watcher that gave up, or was killed, has left its exec unanswered. */
static void reap(struct listener *listener, struct parent *parent)
{
    for (pid_t child; (child = parent_poll(parent));) {
        struct watch *watch = find_watch(listener, child);
        if (watch) {
            held_exec_answer(&watch->exec, 0);
            watch->watcher = 0;
        }
    }
}

static void serve_once(struct listener *listener, struct parent *parent, int timeout_ms)
{
    struct pollfd events[] = {{listener->fd, POLLIN, 0}, {parent->signal_fd, POLLIN, 0}};
    if (poll(events, COUNT_OF(events), timeout_ms) <= 0)
        return;
    if (events[1].revents)
        reap(listener, parent);
    if (events[0].revents & POLLIN)
        answer_next(listener);
    else if (events[0].revents)
        listener->fd = -1; /* the filter's last user has gone */
}

static bool has_watchers(const struct listener *listener)
{
    for (size_t i = 0; i < listener->extent; i++)
        if (listener->watches[i].watcher)
            return true;
    return false;
}

void listener_serve(int listener_fd, struct parent *parent, const struct settings *settings)
{
    void *watches = mmap(NULL, MAX_WATCHES * sizeof(struct watch), PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct listener listener = {listener_fd, settings, watches == MAP_FAILED ? NULL : watches, 0};
    bool has_command = parent->command != 0;
    while (has_command ? parent->command != 0 : listener.fd >= 0)
        serve_once(&listener, parent, -1);
    uint64_t deadline_ms = monotonic_ms() + GRACE_MS;
    while (has_watchers(&listener) && monotonic_ms() < deadline_ms)
        serve_once(&listener, parent, (int)sub_u64(deadline_ms, monotonic_ms()));
}
