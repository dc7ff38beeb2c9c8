/* Writes the lines of jobs and of builds to the journal, as docs/formats.md describes them. A line
 * that cannot be written is logged and dropped. */
#pragma once

#include "base/size.h"
#include "policy/curve.h"
#include "store/journal_schema.h"

#include <stdbool.h>

#define JOURNAL_FILE_MAX_BYTES (32 * MIB)
#define BUILDS_FILE_MAX_BYTES (256 * KIB)

/* What the lines of one job have in common. */
struct journal {
    const char *state_dir; /* NULL keeps nothing */
    char build_id[40];
    char job_id[32];
    const char *compiler;
    const char *program; /* the name of the compiler's file, or NULL to leave it out */
    const char *file;
    const char *stage; /* of nvcc, or NULL to leave it out */
    uint64_t limit_bytes;
    const char *source;
    uint64_t used_bytes; /* under that limit when the job arrived, or UNKNOWN */
    uint64_t cpus;
    bool is_restartable;
    uint64_t wait_ms;
    uint64_t restart_count;
};

struct journal_attempt {
    uint64_t run_ms;
    uint64_t cpu_ms;
    struct curve curve;
};

struct journal_ending {
    const char *outcome;   /* a JOURNAL_OUTCOME_ name */
    uint64_t status;       /* or UNKNOWN */
    const char *diagnosis; /* or NULL */
    const char *advice;    /* the option or size that would help, or NULL */
    uint32_t kernel_kill_count;
    uint64_t spill_bytes; /* the most disk that its last attempt's heap took, or 0 */
};

void journal_queue(const struct journal *journal);
void journal_start(const struct journal *journal);
void journal_progress(const struct journal *journal, uint64_t peak_bytes, uint64_t headroom_bytes);
/* reason is a JOURNAL_REASON_ name. */
void journal_restart(const struct journal *journal, const struct journal_attempt *attempt,
                     const char *reason);
void journal_end(const struct journal *journal, const struct journal_attempt *attempt,
                 const struct journal_ending *ending);

/* A build's own lines go to a small file beside the journal, and to the journal only if the build
 * has a job. So no number of short commands can push a real build out of the journal. */
struct journal_begin {
    const char *build_id;
    const char *command;   /* NULL for a build of several steps */
    const char *compilers; /* --compiler, or NULL */
    uint64_t limit_bytes;
    const char *source;
    uint64_t pid;
    uint64_t start_ticks;
    uint64_t oom_kills;
    const char *oom_kills_path; /* or NULL */
    uint64_t oom_kills_inode;
};

struct journal_finish {
    const char *build_id;
    uint64_t status;        /* or UNKNOWN */
    uint64_t outside_kills; /* or UNKNOWN */
};

/* Returns whether the line was written. */
bool journal_begin(const char *state_dir, const struct journal_begin *begin);
void journal_copy_begin(const char *state_dir, const char *build_id);
void journal_finish(const char *state_dir, const struct journal_finish *finish, bool had_jobs);
void journal_kills(const char *state_dir, const char *build_id, uint64_t oom_kills);
