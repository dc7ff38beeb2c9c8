/* Reads the journal (docs/formats.md), which may be torn or damaged anywhere. */
#pragma once

#include "store/journal_schema.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum journal_event {
    JOURNAL_START,
    JOURNAL_PROGRESS,
    JOURNAL_RESTART,
    JOURNAL_END,
    JOURNAL_QUEUE,
    JOURNAL_BEGIN, /* this and the rest have no job */
    JOURNAL_UNWATCHED,
    JOURNAL_FINISH,
    JOURNAL_KILLS,
};

/* A member that is absent, null or of the wrong type is NULL or UNKNOWN, but build, time_ms and a
 * job's id are always there. Texts may hold control characters. */
struct record {
    enum journal_event event;
    const char *build, *job, *compiler, *file, *stage, *dir, *source, *reason, *outcome, *diagnosis,
        *curve_kib, *program, *command, *compilers, *oom_kills_path;
    uint64_t time_ms, wait_ms, run_ms, limit_bytes, peak_bytes, headroom_bytes, status, restarts,
        spill_bytes, pid, start_ticks, oom_kills, outside_kills, cpu_ms, work_ms, cpus, used_bytes;
    const char *advice;
    uint64_t kernel_kills, oom_kills_inode;
    bool is_restartable; /* true unless it says otherwise */
};

/* The record's texts last only until it returns. */
typedef void record_visitor(void *context, const struct record *record);

/* Visits each whole record in line whose version and event are known. There is usually one, but a
 * torn line has no newline, so the next record may follow it directly. */
void records_scan(const char *line, size_t length, record_visitor *visit, void *context);

/* Visits all that the file of recent builds holds, and then the journal's records of one build,
 * oldest first, or of every build if build_id is NULL. A missing journal has none. Returns 0, or a
 * negative errno with the file's name in *failed_file. */
int journal_read(const char *state_dir, const char *build_id, record_visitor *visit, void *context,
                 const char **failed_file);

/* The id of the build that was last active, for the caller to free. It looks only at the end of the
 * journal, and returns NULL if no record is there. */
char *journal_latest_build(const char *state_dir);
