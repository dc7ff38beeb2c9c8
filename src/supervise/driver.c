#include "supervise/driver.h"

#include "base/exec.h"
#include "supervise/cancel.h"
#include "supervise/descendants.h"
#include "supervise/keeper.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* How often we look whether the build tool is still there. */
#define LOOK_MS 250
#define LEFTOVER_GRACE_MS 2000

static void await_keeper(struct keeper *keeper, const struct keeper_task *task)
{
    while (!keeper_poll(keeper, task)) {
        for (int number; (number = cancel_take_signal());)
            keeper_signal(keeper, number);
        /* The keeper's exit shows as an error on the pipe to it. */
        poll(&(struct pollfd){.fd = keeper->order_fd}, 1, LOOK_MS);
    }
}

void driver_run(const struct compiler_call *call, const struct job *job)
{
    struct shared_attempt *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return;
    attempt_commit(shared, ATTEMPT_WROTE_STDOUT); /* it has the real streams */
    cancel_begin_watching(false);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct job_files files;
    job_files_prepare(&files, job, call->environment);
    struct keeper_task task = {.call = call, .job = job, .files = &files, .shared = shared};
    struct keeper keeper;
    bool has_keeper = keeper_start(&keeper, &task) == 0;
    if (has_keeper)
        await_keeper(&keeper, &task);
    bool has_run = has_keeper && !shared->end.start_error;
    int wait_status = shared->end.wait_status;
    /* A driver that was killed has left its stages, and their files. */
    if (!has_run || WIFSIGNALED(wait_status) || (wait_status && cancel_signal())) {
        descendants_end(LEFTOVER_GRACE_MS);
        job_files_discard(&files, descendants_remain());
    }
    cancel_restore_signals();
    if (cancel_signal() && (!has_run || shared->was_killed))
        exit_like(cancel_signal());
    if (has_run)
        exit_like(wait_status);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    job_files_free(&files);
    munmap(shared, sizeof *shared);
}
