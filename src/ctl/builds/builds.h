/* The builds in the journal, put together from its records. */
#pragma once

#include "base/text.h"
#include "policy/curve.h"
#include "store/journal_reader.h"

#include <jansson.h>

enum outcome {
    OUTCOME_UNFINISHED, /* no end was recorded, and the gate does not know the job */
    OUTCOME_RUNNING,
    OUTCOME_QUEUED, /* it was waiting at its last record */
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
    const char *compiler;
    const char *program; /* the name of the compiler's file, or NULL */
    const char *file;
    const char *stage;          /* of nvcc, such as "cicc compute_90"; else NULL */
    const char *short_file;     /* for people, and with the stage; see paths.h */
    const char *diagnosis;      /* or NULL */
    const char *advice;         /* or NULL */
    const char *dir;            /* or NULL */
    const char *restart_reason; /* the latest, or NULL */
    enum outcome outcome;
    uint64_t status; /* or UNKNOWN */
    uint64_t arrived_ms;
    uint64_t left_ms; /* for a job with no end, the end of its build */
    uint64_t wait_ms;
    uint64_t run_ms;     /* of the last attempt */
    uint64_t cpu_ms;     /* of the last attempt; UNKNOWN without an end, or in an older journal */
    uint64_t work_ms;    /* run_ms less its waits for a CPU; UNKNOWN likewise */
    uint64_t used_bytes; /* by everything under the limit when it arrived; UNKNOWN likewise */
    uint64_t peak_bytes; /* of any attempt; UNKNOWN if none was recorded */
    uint64_t restart_count;
    struct curve curve;   /* of the last attempt that ran; only its peaks are set */
    uint64_t spill_bytes; /* 0 unless it was spilled */
    bool is_restartable;
    bool is_probe; /* of a configure script; any failure in a build that passed counts as one */
    bool has_started;
    bool is_live; /* the gate knows it now */
    uint64_t queued_since_ms;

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

/* What a build's own lines say. A launcher's build has none, and one of several steps has no
 * command. Figures may be UNKNOWN. */
struct build_command {
    const char *line;      /* or NULL */
    const char *compilers; /* --compiler as typed, or NULL */
    const char *oom_kills_path;
    uint64_t pid, start_ticks, oom_kills, oom_kills_inode;
    bool is_running;
    bool is_unwatched; /* its exit could not be seen */
    bool has_finished;
    uint64_t status;
    uint64_t outside_kills;
    uint64_t last_oom_kills; /* the kernel's count when it was last seen, if it has not finished */
};

struct build {
    struct build_command command;
    const char *path_prefix; /* or NULL */
    size_t later_count;      /* of the trivial builds that were passed over for this one */
    const char *later_command;
    char *id;
    const char *dir;    /* of its command or first job, or NULL */
    const char *source; /* of the limit, or NULL */
    uint64_t limit_bytes;
    uint64_t cpus;                /* or UNKNOWN */
    uint64_t last_headroom_bytes; /* the latest that was recorded, or UNKNOWN */
    uint64_t kernel_kill_count;   /* of jobs */
    uint64_t start_ms;
    uint64_t end_ms;
    uint64_t last_record; /* its position in the journal; times may jump, so this orders builds */
    struct build_job *jobs;
    size_t job_count;
    struct attempt *attempts;
    size_t attempt_count;
    struct words texts; /* all that it and its jobs point to */
    json_t *job_places; /* by id, while the journal is read */
};

/* Start it zeroed. */
struct builds {
    struct build *items;
    size_t count;
    uint64_t record_count;
    json_t *places;
};

/* Frees text with the build, and returns it. */
static inline const char *build_own(struct build *build, char *text)
{
    words_take(&build->texts, text);
    return text;
}

/* The kernel's kills in the build's cgroup that were not traced to a job, or UNKNOWN. */
uint64_t build_outside_kills(const struct build *build);

/* A record_visitor. */
void builds_add_record(void *builds, const struct record *record);

/* Closes what never ended, and puts the builds in order, the latest last. */
void builds_finish(struct builds *builds);

/* Reads the jobs of one build from state_dir, or of all if build_id is NULL, and finishes them.
 * Returns false after printing what could not be read. */
bool builds_load(struct builds *builds, const char *state_dir, const char *build_id);

/* NULL if none has that id. */
struct build *builds_find(const struct builds *builds, const char *id);

void builds_free(struct builds *builds);
