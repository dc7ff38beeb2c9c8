#include "seccomp/held_job.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exec.h"
#include "base/message.h"
#include "base/number.h"
#include "seccomp/pidfd.h"
#include "supervise/diagnosis.h"
#include "supervise/gated_job.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define EXEC_PATIENCE_MS 1000
/* Nobody can wake us for a fresh sample. */
#define MAX_REST_MS 200

static bool is_given_up(void *exec)
{
    return !held_exec_is_waiting(exec);
}

static void admit(struct watch *watch)
{
    watch->admitted = true;
    held_exec_answer(&watch->exec, 0);
}

/* Until the exec is through, the process shows the memory of the build tool that forked it. */
static void admit_and_await_exec(struct watch *watch, const struct pidfd *process)
{
    uint64_t forker = pidfd_program_id(process), deadline_ms = monotonic_ms() + EXEC_PATIENCE_MS;
    admit(watch);
    while (pidfd_program_id(process) == forker && monotonic_ms() < deadline_ms &&
           !pidfd_has_ended(process, 1))
        continue;
}

/* No order can come for a job that cannot be evicted, so the sleep is on the process instead. */
static void follow(struct tenant *tenant, const struct pidfd *process)
{
    tenant_begin_attempt(tenant, process->pid, false);
    for (;;) {
        uint64_t max_ms = min_u64(tracker_patience_ms(&tenant->tracker), MAX_REST_MS);
        if (pidfd_has_ended(process, (int)seat_announce_sleep(&tenant->seat, max_ms)))
            break;
        tenant_watch(tenant);
    }
    tenant_end_attempt(tenant, 0);
}

/* Stands in for an exit status that could not be seen. File times lag the clock by a tick. */
static bool wrote_outputs(const struct job *job, uint64_t run_ms)
{
    for (size_t i = 0; i < job->outputs.count; i++) {
        struct stat status;
        if (stat(job->outputs.items[i], &status) != 0)
            return false;
        bool is_fresh = (uint64_t)status.st_ctime + 2 >= (epoch_ms() - run_ms) / 1000;
        if (S_ISREG(status.st_mode) && !(status.st_size && is_fresh))
            return false;
    }
    return true;
}

static const char *name_failure(int wait_status)
{
    int number = wait_status >= 0 && WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    bool was_asked = number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
    return was_asked ? "interrupted" : "failed";
}

static uint64_t count_oom_kills(const struct tenant *tenant)
{
    return memory_oom_kills(&tenant->machine.kernel, &tenant->machine.cgroups.memory);
}

static void run_job(struct tenant *tenant, struct watch *watch, const struct pidfd *process)
{
    /* A diagnosis belongs with the job's own errors. */
    AUTO_CLOSE int errors_fd = pidfd_borrow_stderr(process);
    uint64_t earlier_kills = count_oom_kills(tenant);
    admit_and_await_exec(watch, process);
    follow(tenant, process);

    int status = pidfd_wait_status(process);
    bool succeeded = status < 0 ? wrote_outputs(tenant->job, tenant->attempt.run_ms) : status == 0;
    struct journal_ending ending = {.outcome = succeeded ? "ok" : name_failure(status),
                                    .status =
                                        status < 0 ? UNKNOWN : (uint64_t)exit_status_of(status)};
    AUTO_FREE char *diagnosis = NULL;
    if (!succeeded && count_oom_kills(tenant) != earlier_kills) {
        tenant_count_kernel_kill(tenant);
        machine_refresh(&tenant->machine);
        ending.outcome = "out-of-memory";
        ending.diagnosis = diagnosis = diagnosis_write(
            tenant->job, curve_peak_bytes(&tenant->attempt.curve), &tenant->machine, false);
    }
    tenant_leave(tenant, &ending, succeeded);
    if (diagnosis && dup2(errors_fd, STDERR_FILENO) >= 0)
        message("%s", diagnosis);
}

void watcher_run(struct watch *watch, const struct held_call *call, const struct settings *settings)
{
    struct pidfd process;
    AUTO_FREE char *work_dir = text_format("/proc/%d/cwd", watch->exec.thread);
    if (!pidfd_attach(&process, watch->process) || chdir(work_dir) != 0)
        return;
    struct job job;
    struct tenant tenant;
    job_classify(&job, &(struct compiler_call){call->path, call->argv.items,
                                               call->environment.items, call->tool});
    if (job.handling == HANDLING_RESTART)
        job.handling = HANDLING_ADMIT;
    if (job.handling == HANDLING_PASS ||
        !tenant_enter(&tenant, &job, settings, is_given_up, &watch->exec)) {
        /* It stays a job to the listener, or its linker would be taken for one. */
        admit(watch);
        pidfd_has_ended(&process, -1);
    } else if (tenant_await_turn(&tenant, is_given_up, &watch->exec) &&
               !is_given_up(&watch->exec)) {
        run_job(&tenant, watch, &process);
    } else {
        tenant_leave(&tenant, &(struct journal_ending){"interrupted", UNKNOWN, NULL}, false);
    }
    job_free(&job);
}
