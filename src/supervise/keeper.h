/* The keeper stands between a supervisor and its compiler for one attempt. It relays the compiler's
 * streams and jobserver tokens, so that the supervisor never waits for them. And since a
 * parent-death signal would reach the driver but not cc1plus, each of the two cleans up if the
 * other is killed. */
#pragma once

#include "supervise/input_copy.h"
#include "supervise/job_files.h"
#include "supervise/shared.h"
#include "tools/jobserver.h"

struct keeper_task {
    const struct compiler_call *call;
    const struct job *job;
    struct attempt_setup setup;
    const struct jobserver *jobserver; /* as for tokens_open */
    const struct job_files *files;
    struct shared_attempt *shared;
    struct saved_input *saved_input; /* or NULL */
};

struct keeper {
    pid_t pid;
    int order_fd;
};

/* A task may close a descriptor to tell its caller something. For one that runs only once, keeper
 * and supervisor therefore keep no copy of any but stderr. */
static inline bool keeper_leaves_descriptors(const struct job *job)
{
    return job->is_task && job->handling != HANDLING_RESTART;
}

/* Returns 0 or a negative errno. */
int keeper_start(struct keeper *keeper, const struct keeper_task *task);

/* Has the signal sent to the compiler's whole tree. What outlives a short grace is killed.
 * A task alone gets it as it would unguarded: only its first process, and with no deadline. */
void keeper_signal(const struct keeper *keeper, int number);

/* Has it look at the attempt's state, which the supervisor has changed. */
void keeper_wake(const struct keeper *keeper);

/* Whether the attempt is over; if so the shared memory says how. It never waits. */
bool keeper_poll(struct keeper *keeper, const struct keeper_task *task);

/* Whether this process or one of its ancestors is a keeper. What it starts is then part of a job.
 */
bool keeper_is_above(pid_t pid);
