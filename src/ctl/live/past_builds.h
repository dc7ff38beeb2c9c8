/* The builds in the journal that ran to their end, kept small, since whoever shows a build's
 * progress shares its memory limit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct past_job {
    uint64_t name_key; /* of its file, without the directory */
    uint64_t start_ms;
    uint64_t run_ms;
};

struct past_build {
    uint64_t id_key, command_key, dir_key;
    uint64_t start_ms, end_ms;
    bool has_ended, has_failed_job;
    uint64_t status;
    struct past_job *jobs; /* sorted; none if it did not run to its end. Probes are left out */
    size_t job_count;
};

struct past_builds {
    struct past_build *items; /* the oldest first */
    size_t count;
};

/* text may be NULL. */
uint64_t past_key(const char *text);

/* For qsort: by name, and then by start. */
int past_job_compare(const void *a, const void *b);

/* Reads all but the present build. What cannot be read is left out. */
void past_builds_load(struct past_builds *past, const char *state_dir, const char *present_id);
void past_builds_free(struct past_builds *past);
