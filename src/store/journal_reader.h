/* The lines of the journal (docs/formats.md), read quickly and without trust. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Members that are absent, null or of the wrong type are NULL or UNKNOWN. Texts may hold any bytes.
 */
struct record {
    const char *event, *build, *job, *compiler, *file, *dir, *source, *reason, *outcome, *diagnosis,
        *curve_kib;
    uint64_t version, time_ms, wait_ms, run_ms, limit_bytes, peak_bytes, headroom_bytes, status,
        restarts;
};

typedef void record_visitor(void *context, const struct record *record);

/* Shows visit each whole record of a known version in line, which has a NUL after its length. There
 * is mostly one, but a torn line has no newline, and so has the next glued to it. */
void records_scan(const char *line, size_t length, record_visitor *visit, void *context);
