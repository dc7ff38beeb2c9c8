/* Whether memory is why a build failed, in one sentence. The closing line and the report both use
 * it, with facts from the tally and from the journal. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One of the jobs that ended in some way. Texts are NULL if there is none. */
struct verdict_job {
    uint64_t count; /* of all that ended so */
    uint64_t status;
    const char *file;
    const char *advice; /* the option or size that would help, or NULL */
};

/* Figures may be UNKNOWN. */
struct verdict_facts {
    uint64_t status;  /* of the command */
    bool was_cut_off; /* the command or a job never ended */
    uint64_t outside_kills;
    uint64_t limit_bytes;
    uint64_t last_headroom_bytes;
    struct verdict_job unfit;    /* the first that ran out of memory */
    struct verdict_job failed;   /* the last that failed by itself and was no probe */
    uint64_t interrupted_status; /* of a job that a signal cancelled, or 0 */
};

enum cause {
    CAUSE_NONE, /* nothing is known to have gone wrong */
    CAUSE_MEMORY,
    CAUSE_ERROR,
    CAUSE_SIGNAL,
    CAUSE_UNKNOWN,
};

struct verdict {
    enum cause cause;
    char *text; /* NULL for CAUSE_NONE; else for the caller to free */
};

struct verdict verdict_make(const struct verdict_facts *facts);
