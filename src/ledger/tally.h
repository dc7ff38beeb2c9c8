/* What the gate has done to one build's jobs, for the build's closing lines. It is a small mapped
 * file in the runtime directory, so it works without a journal, and is as quick to read after
 * 100,000 jobs as after one. It stays empty until there is something to count. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define TALLY_PREFIX "tally-v2-"

/* The jobs that ended in one way, and one of them. */
struct tally_job {
    _Atomic uint32_t count;
    _Atomic uint32_t is_being_written;
    uint64_t status;
    char file[256]; /* the end of its name */
    char advice[128];
};

struct tally {
    _Atomic uint32_t waited_count;
    _Atomic uint32_t restarted_count; /* of jobs, not of attempts */
    _Atomic uint32_t spilled_count;
    _Atomic uint32_t kernel_kill_count;
    _Atomic uint32_t interrupted_status; /* of the last job that a signal cancelled */
    _Atomic uint32_t has_pointed_to_watch;
    _Atomic uint32_t cache_miss_count; /* ccache's, of commands that carry our NVCC_THREADS */
    struct tally_job unfit;            /* the first that ran out of memory */
    struct tally_job failed;           /* the last that failed by itself and was no probe */
};

/* Returns true for the build's first job, which makes the file. */
bool tally_create(const char *path);

/* NULL if there is no such file, or after logging why it cannot be used. */
struct tally *tally_open(const char *path);
void tally_close(struct tally *tally);
