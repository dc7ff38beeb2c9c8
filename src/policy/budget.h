/* A budget is memory that a set of jobs must share. All jobs share the machine's. A job with a cap
 * also shares a second one with the jobs that have the same cap. */
#pragma once

#include "policy/policy.h"

#define MACHINE_BUDGET 0

struct budget {
    uint64_t cap_bytes; /* UNKNOWN for the machine */
    uint64_t cap_key;
    uint64_t headroom_bytes; /* or UNKNOWN */
    uint64_t excess_bytes;   /* held beyond the cap, which no kernel enforces */
    uint64_t reserve_bytes;
    uint64_t growth_bytes_per_s;    /* how fast the headroom has been shrinking */
    uint64_t sustained_bytes_per_s; /* the same, over a longer time */
    uint64_t lag_ms;                /* how long a process may wait for a CPU */
    uint64_t doubtful_bytes;        /* headroom that a stale sample may count as held too */
    uint64_t oldest_sample_ms;      /* of a live job, or UNKNOWN */
    uint64_t live_bytes;
    uint64_t dying_bytes;
    uint64_t dormant_bytes;
    uint32_t waiter_count;
    uint32_t live_count;
    uint32_t dying_count;
    uint32_t dormant_count;
};

struct budgets {
    size_t count;
    struct budget at[POLICY_MAX_BUDGETS];
};

/* What a job means to the others. */
enum job_role {
    ROLE_NONE,    /* stopped in the queue, or corrupt */
    ROLE_WAITER,  /* can be started */
    ROLE_LIVE,    /* running and using CPU */
    ROLE_DYING,   /* its memory will soon be free */
    ROLE_DORMANT, /* stopped, idle or a helper, perhaps for ever, so nobody may wait for it to end
                   */
};

/* Whether it hardly uses a CPU, though it could have one. */
bool job_is_polling(const struct policy_job *job);

/* Whether it has lately had to wait for a CPU. */
bool job_is_crowded(const struct policy_job *job);

/* Whether it runs, and its peak has lately risen. */
bool job_is_growing(const struct policy_job *job);

/* Whether a task has kept its size for so long that it may be waiting for something, busily or not.
 */
bool job_may_be_helper(const struct policy_job *job);

enum job_role job_role(const struct policy_job *job);

void budgets_gather(struct budgets *budgets, const struct policy_view *view);

/* The budget of the job's cap, or MACHINE_BUDGET if it has none. Every job is in that one too. */
size_t budgets_find(const struct budgets *budgets, const struct policy_job *job);

/* What its jobs hold, whatever their role. */
uint64_t budget_held_bytes(const struct budget *budget);

/* The headroom to keep free, if an eviction would take delay_ms longer than usual. */
uint64_t budget_margin_bytes(const struct budget *budget, uint64_t delay_ms);

/* The same for the last job that grows. Nothing else needs the reserve, and it may yet fit. */
uint64_t budget_last_margin_bytes(const struct budget *budget, uint64_t least_bytes);

/* What the live jobs may hold together. */
uint64_t budget_usable_bytes(const struct budget *budget);
