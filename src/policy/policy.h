/* Who starts, who waits and who is evicted. Pure: the clock and the kernel's figures are passed in.
 *
 * The input is a copy of memory that other processes write without locks and that anything may
 * have corrupted, so no value in it may cause a crash or a hang. */
#pragma once

#include "policy/job.h"

#define POLICY_MAX_JOBS 1024
#define POLICY_MAX_FAMILIES 64
/* The machine's budget and those of 63 caps. Further caps share the last, at the lowest of them. */
#define POLICY_MAX_BUDGETS 64

enum wait_reason {
    WAIT_NONE,
    WAIT_MEMORY, /* its forecast does not fit */
    WAIT_CAP,    /* it does not fit under --memory or Slurm's allocation */
    WAIT_TURN,   /* another job goes first, or has only just started */
    WAIT_ALONE,  /* it, or another job, must run alone */
    WAIT_PIDS,   /* too few process ids are left */
    WAIT_CPU,    /* memory is short and the CPUs are busy, so starting would gain nothing */
};

struct policy_view {
    uint64_t now_ms;
    uint64_t limit_bytes;    /* the lowest limit that the kernel shows, or UNKNOWN */
    uint64_t headroom_bytes; /* read just now; or UNKNOWN */
    uint64_t free_pids;      /* or UNKNOWN */
    uint64_t cpus;           /* how many the jobs should keep busy */
    uint64_t hardware_cpus;  /* how many they can run on at one moment, or 0 for the same */
    uint64_t stall_us;       /* the cgroup's total time stalled on memory; 0 if it is not known */
    const struct policy_job *jobs; /* by ticket, oldest first */
    size_t job_count;
    const struct family *families; /* in no order; a job's family may be missing */
    size_t family_count;
};

/* What the policy carries from one decision to the next. It starts zeroed. */
struct policy_state {
    uint64_t decided_ms;
    uint64_t evicted_ms;
    uint64_t overdue_ms; /* when the next decision will be late, or 0 if nothing needs one */
    uint64_t lag_us;     /* how late decisions have recently been, at worst */
    struct policy_trend {
        uint64_t cap_bytes;
        uint64_t cap_key;
        uint64_t headroom_bytes;
        uint64_t growth_bytes_per_s;
        uint64_t sustained_bytes_per_s;
        uint64_t next_start_ms; /* see pacing.h */
    } trends[POLICY_MAX_BUDGETS];

    /* The machine's capacity, which is its headroom plus what the jobs hold. */
    struct policy_capacity {
        uint64_t confirmed_bytes;
        uint64_t pending_bytes; /* the least that it has been since pending_ms */
        uint64_t pending_ms;
    } capacity;

    /* What memory pressure says about a limit that cannot be read. */
    struct policy_pressure {
        uint64_t read_ms;
        uint64_t stall_us;    /* the total at read_ms */
        uint64_t stalled_ms;  /* when the jobs last stalled, or 0 */
        uint64_t limit_bytes; /* what they may hold, as inferred then */
    } pressure;

    /* The last admission. It is reused for a while, unless a job comes, goes or changes. */
    uint64_t admitted_ms;
    uint64_t jobs_hash;
    uint8_t wait_reasons[POLICY_MAX_JOBS];
};

enum job_order {
    ORDER_NONE,
    ORDER_START,
    ORDER_EVICT,
};

struct policy_verdict {
    enum job_order order;
    enum wait_reason wait_reason;
    bool must_suspend; /* a running job, until a later verdict says otherwise */
    uint64_t forecast_peak_bytes;
};

/* Fills one verdict for each job. It is called when a job arrives, ends or has been evicted, and
 * otherwise after the number of milliseconds that it returns, for as long as any job runs. Running
 * jobs are sampled at about that interval too, so it sets the cost of the gate. */
uint32_t policy_decide(const struct policy_view *view, struct policy_state *state,
                       struct policy_verdict *verdicts);
