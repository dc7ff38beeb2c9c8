/* How the lifecycle starts, follows and ends a job's processes. supervisor.c runs them as its own
 * children, and seccomp/held_job.c lets an exec go ahead that the kernel is holding. */
#pragma once

#include "ledger/registration.h"
#include "probe/tree.h"
#include "store/journal.h"
#include "supervise/outcome.h"

struct spill;

struct attempt_setup {
    bool is_restartable;
    bool raises_oom_score;
    bool may_have_tokens; /* see struct attempt_news */
    size_t leaner_count;  /* how many of the job's leaner retries apply */
    const struct journal *journal;
    const struct spill *spill; /* NULL unless its heap is to be in a file */
};

struct attempt_end {
    int wait_status; /* -1 if it could not be seen */
    int start_error; /* errno if the compiler could not be started */
    bool was_evicted;
    /* From wait4, or 0. */
    uint64_t max_rss_bytes;
    enum evidence evidence; /* of a restartable job that has failed */
    uint64_t cpu_us;
};

/* What a sample has shown of a restartable job. */
struct attempt_news {
    const struct tree *tree;
    bool seems_blocked;   /* it may be waiting for an answer to what it has printed */
    uint64_t asleep_ms;   /* how long it has used no CPU at all */
    bool may_be_helper;   /* see job_may_be_helper */
    bool may_have_tokens; /* there is memory for more of its workers */
    bool may_announce;    /* there is so much that it need not stay restartable */
};

/* Each function is given `self`. */
struct backend {
    void *self;

    /* The signal with which the job is to end because nobody wants it any more, or 0. */
    int (*cancel_signal)(void *self);

    /* Returns the root of the job's process tree, or a negative errno. */
    pid_t (*start)(void *self, const struct attempt_setup *setup);

    /* Sleeps for at most max_ms. Returns whether the attempt is over, and if so fills end. */
    bool (*wait)(void *self, struct registration *registration, uint64_t max_ms,
                 struct attempt_end *end);

    /* The rest are NULL in a back end that cannot restart a job. Those that return a text give the
     * reason why the job can no longer be restarted, or else NULL. */

    /* Called after each sample. */
    const char *(*update)(void *self, const struct attempt_news *news);

    /* Begins to end the attempt, unless it has done something lasting or has ended by itself. It
     * never waits for a disk while the job can grow. */
    const char *(*evict)(void *self, struct tree *tree);

    /* The same question, of an attempt that has failed by itself. */
    const char *(*check_restart)(void *self);

    /* Removes the output that a failed attempt wrote and, if asked, forgets what it printed. */
    void (*discard)(void *self, bool with_messages);

    /* Stops the processes of a job of any kind, or continues them. */
    void (*suspend)(const struct tree *tree, bool is_suspended);
};
