/* A budget is memory that a set of jobs must share. All jobs share the machine's. A job with a cap
 * also shares a second one with the jobs that have the same cap. */
#pragma once

#include "base/number.h"
#include "policy/policy.h"

#define MACHINE_BUDGET 0

/* On an idle machine, the time from one reading of the headroom to the next, and on to the death of
 * a victim. */
#define REACTION_MS 30

/* A busy machine can keep every supervisor from running for nearly this long without warning. The
 * headroom must last that long, since a reserve of 5% of a small limit would not. */
#define SUSTAINED_MS 100

struct budget {
    uint64_t cap_bytes; /* UNKNOWN for the machine */
    uint64_t cap_key;
    uint64_t headroom_bytes; /* or UNKNOWN */
    uint64_t excess_bytes;   /* held beyond the cap, which no kernel enforces */
    uint64_t outside_bytes;  /* counted against the cap, though no job holds it */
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
    uint32_t unknown_task_count; /* of the live jobs */
    bool has_restarts;           /* one of its jobs has been evicted before */
};

/* The kernel kills at its limit, and Slurm at its own, but nothing does at --memory. */
static inline bool budget_is_enforced(const struct budget *budget)
{
    return budget->cap_bytes == UNKNOWN || budget->outside_bytes;
}

struct budgets {
    size_t count;
    struct budget at[POLICY_MAX_BUDGETS];
};

void budgets_gather(struct budgets *budgets, const struct policy_view *view);

/* The budget of the job's cap, or MACHINE_BUDGET if it has none. Every job is in that one too. */
size_t budgets_find(const struct budgets *budgets, const struct policy_job *job);

/* What its jobs hold, whatever their role. */
uint64_t budget_held_bytes(const struct budget *budget);

/* Whether the job is in the budget with this index. */
bool budgets_include(const struct budgets *budgets, size_t index, const struct policy_job *job);

/* What the live jobs may hold together. */
uint64_t budget_usable_bytes(const struct budget *budget);

/* The headroom to keep free, if an eviction would take delay_ms longer than usual. */
uint64_t budget_margin_bytes(const struct budget *budget, uint64_t delay_ms);

/* The headroom to keep free when only one job still grows: at least least_bytes. No other job needs
 * the reserve then, so this one may use most of it. */
uint64_t budget_last_margin_bytes(const struct budget *budget, uint64_t least_bytes);

/* The view's headroom, less what the jobs have in swap, since they will want that back. */
uint64_t budget_machine_headroom_bytes(const struct policy_view *view);
