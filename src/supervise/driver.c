#include "supervise/driver.h"

#include "base/exec.h"
#include "supervise/cancel.h"
#include "supervise/keeper.h"

#include <poll.h>
#include <sys/wait.h>

/* How often we look whether the build tool is still there. */
#define LOOK_MS 250

void driver_run(const struct compiler_call *call, const struct job *job)
{
    struct keeper keeper = {.call = call, .job = job};
    cancel_begin_watching(false);
    bool has_keeper = keeper_start(&keeper, &(struct attempt_setup){0}) == 0;
    /* The keeper's exit shows as an error on the pipe to it. */
    while (has_keeper && !keeper_poll(&keeper))
        poll(&(struct pollfd){.fd = keeper.order_fd}, 1, LOOK_MS);
    bool has_run = has_keeper && !keeper.shared->end.start_error;
    int wait_status = has_run ? keeper.shared->end.wait_status : 0;
    /* A driver that was killed has left its stages, and their files. */
    if (WIFSIGNALED(wait_status) || (wait_status && cancel_signal()))
        keeper_discard(&keeper);
    cancel_restore_signals();
    if (cancel_signal() && (!has_run || keeper.shared->was_killed))
        exit_like(cancel_signal());
    if (has_run)
        exit_like(wait_status);
    keeper_forget(&keeper);
}
