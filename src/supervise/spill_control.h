/* The memory that a supervisor shares with the processes of a spilled attempt, in which the library
 * of src/spill is preloaded. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

/* Holds a path at which this memory can be opened. */
#define VARIABLE_SPILL_CONTROL "BUILDGUARD_SPILL_CONTROL"

/* It changes whenever the struct does. */
#define SPILL_CONTROL_MAGIC UINT64_C(0x62677370696c6c32)
#define SPILL_MAX_PROCESSES 256

/* In place of an errno: the job has taken all the disk that it may. */
#define SPILL_ERROR_BOUND (-1)

struct spill_control {
    /* The supervisor writes these before the attempt starts. */
    uint64_t magic;
    uint64_t memory_bytes; /* how much ordinary memory the job is given before any is spilled */
    uint64_t max_disk_bytes;
    char dir[PATH_MAX];

    atomic_bool was_loaded;
    _Atomic int refusal_error; /* why memory first had to be given out unspilled, or 0 */
    _Atomic int write_error;   /* if not 0, a heap may have been damaged, so no output counts */
    _Atomic uint64_t peak_disk_bytes;
    struct spill_account {
        _Atomic int pid; /* or 0; the account is void once that process has gone */
        _Atomic uint64_t memory_bytes;
        _Atomic uint64_t disk_bytes;
    } accounts[SPILL_MAX_PROCESSES];
};
