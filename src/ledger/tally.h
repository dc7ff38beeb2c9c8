/* What the gate has done to one build's jobs, for the build's closing lines. It is a small mapped
 * file in the runtime directory, so it works without a journal, and is as quick to read after
 * 100,000 jobs as after one. It stays empty until there is something to count. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define TALLY_PREFIX "tally-v1-"

struct tally {
    _Atomic uint32_t waited_count;
    _Atomic uint32_t restarted_count; /* of jobs, not of attempts */
    _Atomic uint32_t spilled_count;
    _Atomic uint32_t kernel_kill_count;
    _Atomic uint32_t unfit_count; /* the jobs that ran out of memory */
    _Atomic uint32_t has_pointed_to_watch;
    char unfit_file[256]; /* the end of the first one's name */
};

/* Returns true for the build's first job, which makes the file. */
bool tally_create(const char *path);

/* NULL if there is no such file, or after logging why it cannot be used. */
struct tally *tally_open(const char *path);
void tally_close(struct tally *tally);
