/* Writes one job's lines to the journal, as docs/formats.md describes them. A line that cannot be
 * written is logged and dropped. */
#pragma once

#include "base/size.h"
#include "policy/curve.h"
#include "store/journal_schema.h"

#define JOURNAL_FILE_MAX_BYTES (32 * MIB)

/* What the lines of one job have in common. */
struct journal {
    const char *state_dir; /* NULL keeps nothing */
    char build_id[40];
    char job_id[32];
    const char *compiler;
    const char *file;
    uint64_t limit_bytes;
    const char *source;
    uint64_t wait_ms;
    uint64_t restart_count;
};

struct journal_attempt {
    uint64_t run_ms;
    struct curve curve;
};

struct journal_ending {
    const char *outcome;   /* a JOURNAL_OUTCOME_ name */
    uint64_t status;       /* or UNKNOWN */
    const char *diagnosis; /* or NULL */
    uint64_t spill_bytes;  /* the most disk that its last attempt's heap took, or 0 */
};

void journal_start(const struct journal *journal);
void journal_progress(const struct journal *journal, uint64_t peak_bytes, uint64_t headroom_bytes);
/* reason is a JOURNAL_REASON_ name. */
void journal_restart(const struct journal *journal, const struct journal_attempt *attempt,
                     const char *reason);
void journal_end(const struct journal *journal, const struct journal_attempt *attempt,
                 const struct journal_ending *ending);
