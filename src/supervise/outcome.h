/* Why an attempt has ended, and what to do about it. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What a failed attempt's status and messages say. A driver turns the death of a stage into an
 * ordinary status, so only its words tell. They may be in another language, or sent to /dev/null.
 */
enum evidence {
    EVIDENCE_NONE,     /* it said nothing that is understood */
    EVIDENCE_ERROR,    /* it reported an error, and none of the causes below */
    EVIDENCE_MEMORY,   /* it or a stage died of a signal, or an allocation was refused */
    EVIDENCE_NO_SPACE, /* a file system was full */
};

enum evidence outcome_read_evidence(int wait_status, const char *messages, size_t length);

enum mishap {
    MISHAP_NONE, /* it succeeded, or failed by itself */

    /* The gate ended it. */
    MISHAP_EVICTED,
    MISHAP_OUTGREW,   /* it ran alone, and its own workers took too much */
    MISHAP_MADE_WAY,  /* it ran alone, and memory outside the ledger took too much */
    MISHAP_TOO_LARGE, /* it ran alone, with its fewest workers, and took too much */

    /* It failed. */
    MISHAP_KERNEL_KILL,
    MISHAP_LOW_MEMORY,  /* of a signal or a refused allocation, while memory was short */
    MISHAP_UNEXPLAINED, /* while memory was short, and nothing shows why */
    MISHAP_NO_SPACE,    /* while a file system was full */
    MISHAP_NO_PIDS,     /* while a fork was refused */

    /* It was spilled. */
    MISHAP_SPILL_FAILED,   /* the disk or the memory was not enough, or it thrashed */
    MISHAP_FAILED_SPILLED, /* it failed with no error of its own, perhaps for being spilled */
};

struct attempt_outcome {
    enum mishap mishap;
    bool can_restart;
    bool others_run;  /* in the same ledger */
    bool should_wait; /* see lone_job_should_wait */
    bool cannot_fit;  /* see lone_job_cannot_fit */
};

enum remedy {
    REMEDY_ACCEPT,
    REMEDY_RETRY,
    REMEDY_RETRY_LEANER,
    REMEDY_WAIT_AND_RETRY,
    REMEDY_RETRY_SPILLED,
    REMEDY_RETRY_UNSPILLED,
    REMEDY_EXPLAIN,
    REMEDY_JUST_EXEC, /* our own two processes may be the ones too many */
};

enum spill_stage {
    SPILL_NEVER,
    SPILL_BEFORE_KILL,
    SPILL_AFTER_KILL, /* it may be the spilling that made it fail, so memory gets its chance */
    SPILL_NOW,
};

/* Each remedy advances this, so that every job comes to an end. */
struct retries {
    size_t leaner_total;
    size_t leaner_count; /* how many of those are in use */
    bool has_failed;
    bool must_run_alone;
    bool was_killed_alone; /* and so is known not to fit */
    enum spill_stage spill;
};

/* Makes the next attempt a spilled one: alone, and with its fewest workers. */
void outcome_begin_spilling(struct retries *retries);

enum remedy outcome_choose_remedy(struct retries *retries, const struct attempt_outcome *outcome);
