/* The back end for a compiler whose exec the kernel holds. It is another process's child, so it can
 * be admitted and followed, but not restarted. */
#include "seccomp/held_job.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/message.h"
#include "base/number.h"
#include "seccomp/pidfd.h"
#include "supervise/lifecycle.h"

#include <errno.h>
#include <signal.h>

#define EXEC_PATIENCE_MS 1000
/* The sleep is on the process, so nobody can wake us for a fresh sample. */
#define MAX_SLEEP_MS 200

struct held_job {
    struct watch *watch;
    struct pidfd process;
    int stderr_fd; /* the job's own, where a diagnosis belongs */
};

static void admit(struct watch *watch)
{
    watch->admitted = true;
    held_exec_answer(&watch->exec, 0);
}

/* Only a fatal signal makes a process give up an exec that is held. */
static int get_cancel_signal(void *context)
{
    const struct held_job *self = context;
    return self->watch->admitted || held_exec_is_waiting(&self->watch->exec) ? 0 : SIGTERM;
}

/* Until the exec is through, the process shows the memory of the build tool that forked it. */
static pid_t start(void *context, const struct attempt_setup *setup)
{
    (void)setup;
    struct held_job *self = context;
    self->stderr_fd = pidfd_borrow_stderr(&self->process);
    uint64_t forker = pidfd_program_id(&self->process);
    uint64_t deadline_ms = monotonic_ms() + EXEC_PATIENCE_MS;
    admit(self->watch);
    while (pidfd_program_id(&self->process) == forker && monotonic_ms() < deadline_ms &&
           !pidfd_has_ended(&self->process, 1))
        continue;
    return self->process.pid;
}

static bool wait_for_end(void *context, struct registration *registration, uint64_t max_ms,
                         struct attempt_end *end)
{
    const struct held_job *self = context;
    uint64_t sleep_ms = registration_announce_sleep(registration, min_u64(max_ms, MAX_SLEEP_MS));
    if (!pidfd_has_ended(&self->process, (int)sleep_ms))
        return false;
    *end = (struct attempt_end){.wait_status = pidfd_wait_status(&self->process)};
    return true;
}

void watcher_run(struct watch *watch, const struct held_call *held, const struct settings *settings)
{
    struct held_job self = {.watch = watch, .stderr_fd = -1};
    AUTO_FREE char *work_dir = text_format("/proc/%d/cwd", watch->exec.thread);
    if (!pidfd_attach(&self.process, watch->process) || chdir(work_dir) != 0) {
        log_failure("follow the process in", work_dir, errno);
        return;
    }
    struct compiler_call call = {held->path, held->argv.items, held->environment.items, held->tool};
    struct job job;
    job_classify(&job, &call);
    job_restrict(&job, HANDLING_ADMIT, "--seccomp cannot restart another process's child");
    const struct backend backend = {
        .self = &self, .cancel_signal = get_cancel_signal, .start = start, .wait = wait_for_end};
    struct job_result result = {.has_run = false};
    if (job.handling == HANDLING_PASS)
        lifecycle_log_pass(&job, &call);
    else
        result = lifecycle_run(&job, settings, &backend);
    if (result.diagnosis && dup2(self.stderr_fd, STDERR_FILENO) >= 0)
        message("%s", result.diagnosis);
    /* It stays a job to the listener, or its linker would be taken for one. */
    if (!result.has_run && !job.starts_build) {
        admit(watch);
        pidfd_has_ended(&self.process, -1);
    }
    free(result.diagnosis);
    job_free(&job);
}
