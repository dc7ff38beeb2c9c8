/* A job as the policy sees it, and what its samples say about it. */
#pragma once

#include "base/size.h"
#include "policy/curve.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A job that has used no CPU for this long may be waiting for a job in the queue, so the queue must
 * not wait for it. */
#define IDLE_MS 3000

/* A job that has been restarted this often waits until it is the oldest, and is then spared. */
#define MAX_RESTARTS 4

/* About the fastest that one CPU can fault memory in. Real compilers reach 1.3 MiB a ms. */
#define FAULT_BYTES_PER_MS (2 * MIB)

/* What a job on a crowded CPU can take while its supervisor waits for a turn: two time slices. */
#define TURN_BYTES (8 * FAULT_BYTES_PER_MS)

enum job_state {
    JOB_WAITING = 1,
    JOB_RUNNING,
    JOB_DYING, /* evicted; its memory will soon be free */
};

enum job_flag {
    JOB_RESTARTABLE = 1 << 0,
    JOB_HEAVY_KIND = 1 << 1,  /* code for a GPU, which gets a larger guess */
    JOB_ALONE = 1 << 2,       /* the kernel killed it, so nothing may run beside it */
    JOB_STOPPED = 1 << 3,     /* suspended, or its supervisor is silent: it can obey no order */
    JOB_LIGHT_KIND = 1 << 4,  /* such as C, which gets a smaller guess */
    JOB_TASK = 1 << 5,        /* no compiler, and so as likely to be tiny as large */
    JOB_SPILLED = 1 << 6,     /* its heap is in a file; it also runs alone */
    JOB_FIRST_STAGE = 1 << 7, /* of nvcc: it begins the work on a source */
    JOB_LATER_STAGE = 1 << 8,
};

struct policy_job {
    uint32_t state; /* enum job_state */
    uint32_t flags; /* enum job_flag */

    /* Fixed when the job arrives. */
    uint64_t ticket; /* order of arrival, kept across restarts */
    uint64_t family_key;
    uint64_t compiler_key;
    uint64_t source_bytes;       /* the size of its source file, or 0 */
    uint64_t parallel_count;     /* how many GPU architectures it compiles at once; 0 counts as 1 */
    uint64_t architecture_count; /* for a stage: the architectures of its source; 0 counts as 1 */
    uint64_t job_memory_bytes;
    uint64_t reserve_bytes; /* to be kept free, both on the machine and under cap_bytes */
    uint64_t cap_bytes;     /* --memory or Slurm's allocation, or UNKNOWN */
    uint64_t cap_key;       /* jobs share a cap only if they agree on this too */
    uint64_t
        cap_outside_bytes; /* what Slurm counts against the cap beside the jobs; kept current */
    uint64_t arrived_ms;
    uint64_t input_pipe; /* the inodes of its stdin and stdout if they are pipes, or 0 */
    uint64_t output_pipe;
    struct curve recorded; /* its own last complete run, from history; it may be stale or wrong */

    /* What attempts that were cut short have shown. */
    uint32_t restart_count;
    struct curve attempted; /* the longest of them */

    /* The present attempt, as of sampled_ms; all zero while the job waits. */
    uint64_t started_ms;
    uint64_t sampled_ms;
    uint64_t held_bytes;     /* anonymous and swapped memory of the whole process tree */
    uint64_t swapped_bytes;  /* the part of that which is in swap */
    struct curve observed;   /* so far: its duration is the job's progress */
    uint32_t speed_permille; /* recent progress over wall time; 0 before the first sample */
    uint32_t cpu_permille;   /* recent CPU time over wall time */
    uint32_t idle_ms;        /* how long it has used no CPU at all */
    uint32_t steady_ms;      /* how long its peak has not risen, while it was not suspended */
    uint32_t process_count;  /* processes and threads */
};

/* What a job means to the others. */
enum job_role {
    ROLE_NONE,    /* stopped in the queue, or corrupt */
    ROLE_WAITER,  /* can be started */
    ROLE_LIVE,    /* running and using CPU */
    ROLE_DYING,   /* its memory will soon be free */
    ROLE_DORMANT, /* stopped, idle or a helper, so it may never end and nobody waits for it */
};

enum job_role job_role(const struct policy_job *job);

/* Whether it hardly uses a CPU, though it could have one. */
bool job_is_polling(const struct policy_job *job);

/* Whether it has lately had to wait for a CPU. */
bool job_is_crowded(const struct policy_job *job);

/* How long its peak has not risen, less the time that it spent waiting for a CPU. */
uint64_t job_steady_progress_ms(const struct policy_job *job);

/* Whether it runs, and its peak has lately risen. */
bool job_is_growing(const struct policy_job *job);

/* Whether a task has kept its size for so long that it may be a server for other tasks. */
bool job_may_be_helper(const struct policy_job *job);

/* Whether it is a task that has no history and cannot be restarted. */
bool job_is_unknown_task(const struct policy_job *job);

/* The furthest that it has come, in this attempt or an earlier one. */
const struct curve *job_seen_curve(const struct policy_job *job);

uint64_t job_seen_peak_bytes(const struct policy_job *job);

/* Whether a job that has reached peak_bytes is far larger than its record, by enough to matter. */
bool outgrown_by(const struct curve *record, uint64_t peak_bytes, uint64_t limit_bytes);

/* Clears the records in each family in which a job has outgrown its own. */
void outgrown_drop_records(struct policy_job *jobs, size_t job_count, uint64_t limit_bytes);
