/* The builds in the journal, put together from its records. */
#pragma once

#include "policy/curve.h"
#include "store/journal_reader.h"

#include <jansson.h>

enum outcome {
    OUTCOME_UNFINISHED, /* no end was recorded, and the gate does not know the job */
    OUTCOME_RUNNING,
    OUTCOME_OK,
    OUTCOME_FAILED,
    OUTCOME_OUT_OF_MEMORY,
    OUTCOME_INTERRUPTED,
    OUTCOME_UNGUARDED, /* it could not be supervised, and was just run */
    OUTCOME_UNKNOWN,   /* it ended, but its status could not be seen */
    OUTCOME_TOTAL,
};

const char *outcome_name(enum outcome outcome);

/* When an attempt first held so much. */
struct milestone {
    uint64_t time_ms;
    uint64_t peak_bytes;
};

/* All texts here are printable. Times are milliseconds since 1970. */
struct build_job {
    char *compiler;
    char *file;
    char *diagnosis;      /* or NULL */
    char *restart_reason; /* the latest, or NULL */
    enum outcome outcome;
    uint64_t status; /* or UNKNOWN */
    uint64_t arrived_ms;
    uint64_t left_ms; /* for a job with no end, the end of its build */
    uint64_t wait_ms;
    uint64_t run_ms;     /* of the last attempt */
    uint64_t peak_bytes; /* of any attempt; UNKNOWN if none was recorded */
    uint64_t restart_count;
    uint64_t spill_bytes; /* 0 unless it was spilled */

    /* The attempt that has begun and not ended. */
    uint64_t open_since_ms; /* UNKNOWN if there is none */
    uint64_t open_peak_bytes;
    struct milestone *milestones;
    size_t milestone_count;
};

struct attempt {
    size_t job; /* its place in the build */
    bool was_cut_short;
    uint64_t start_ms;
    uint64_t end_ms;
    uint32_t peak_kib[CURVE_BUCKETS];
};

struct build {
    char *id;
    char *dir;    /* of its first job, or NULL */
    char *source; /* of the limit, or NULL */
    uint64_t limit_bytes;
    uint64_t last_headroom_bytes; /* the latest that was recorded, or UNKNOWN */
    uint64_t start_ms;
    uint64_t end_ms;
    uint64_t last_record; /* its position in the journal; times may jump, so this orders builds */
    struct build_job *jobs;
    size_t job_count;
    struct attempt *attempts;
    size_t attempt_count;
    json_t *job_places; /* by id, while the journal is read */
};

/* Start it zeroed. */
struct builds {
    struct build *items;
    size_t count;
    uint64_t record_count;
    json_t *places;
};

/* A record_visitor. */
void builds_add_record(void *builds, const struct record *record);

/* Closes what never ended, and puts the builds in order, the latest last. */
void builds_finish(struct builds *builds);

/* Reads one build from the journal in state_dir, or all if build_id is NULL, and finishes them.
 * Returns false after printing what could not be read. */
bool builds_load(struct builds *builds, const char *state_dir, const char *build_id);
void builds_free(struct builds *builds);
