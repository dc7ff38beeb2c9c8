/* The keeper stands between a supervisor and its compiler for one attempt. It relays the compiler's
 * streams and jobserver tokens, so that the supervisor never waits for them. And since a
 * parent-death signal would reach the driver but not cc1plus, each of the two cleans up if the
 * other is killed. */
#pragma once

#include "supervise/input_copy.h"
#include "supervise/job_files.h"
#include "supervise/shared.h"
#include "tools/jobserver.h"

struct keeper {
    /* The caller sets these. */
    const struct compiler_call *call;
    const struct job *job;
    const struct jobserver *jobserver; /* as for tokens_open */
    struct saved_input *saved_input;   /* or NULL */

    /* Of the present attempt, or else the last. */
    struct attempt_setup setup;
    struct job_files files;
    struct shared_attempt *shared; /* NULL if there has been none */
    pid_t pid;
    int order_fd;
};

/* A task may close a descriptor to tell its caller something. For one that runs only once, keeper
 * and supervisor therefore keep no copy of any but stderr. */
static inline bool keeper_leaves_descriptors(const struct job *job)
{
    return job->is_task && job->handling != HANDLING_RESTART;
}

/* Begins an attempt. Returns 0 or a negative errno. */
int keeper_start(struct keeper *keeper, const struct attempt_setup *setup);

/* Has it look at the attempt's state, which the supervisor has changed. */
void keeper_wake(const struct keeper *keeper);

/* Whether the attempt is over; if so the shared memory says how. It never waits.
 *
 * If not, the signals that this process has caught go to the compiler's whole tree, and what
 * outlives a short grace is killed. A task gets them as it would unguarded: only its first process,
 * and with no deadline. */
bool keeper_poll(struct keeper *keeper);

/* For an attempt that has failed: ends what it has left running, and removes what it has written.
 */
void keeper_discard(const struct keeper *keeper);

/* Frees the last attempt, with the output that was held back. */
void keeper_forget(struct keeper *keeper);

/* Whether this process or one of its ancestors is a keeper. What it starts is then part of a job.
 */
bool keeper_is_above(pid_t pid);
