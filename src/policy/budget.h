/* The limits that jobs share: the machine's, and each cap. Part of the policy. */
#pragma once

#include "policy/policy.h"

#define MACHINE_POOL 0

/* From one look at the headroom to the next, and on to a victim's SIGKILL. */
#define REACTION_MS 20

struct pool {
    uint64_t cap_bytes;      /* UNKNOWN for the machine */
    uint64_t headroom_bytes; /* or UNKNOWN */
    uint64_t excess_bytes;   /* held beyond the cap, which no kernel enforces */
    uint64_t reserve_bytes;
    uint64_t growth_bytes_per_s; /* how fast the headroom has been shrinking */
    uint64_t lag_ms;             /* how long a process may wait for a CPU */
    uint64_t doubtful_bytes;     /* headroom that a stale sample may count as held too */
    uint64_t oldest_sample_ms;   /* of a live job, or UNKNOWN */
    uint64_t live_bytes;
    uint64_t dying_bytes;
    uint64_t dormant_bytes;
    uint32_t waiter_count;
    uint32_t live_count;
    uint32_t dying_count;
    uint32_t dormant_count;
};

struct pools {
    size_t count;
    struct pool at[POLICY_MAX_POOLS];
};

/* What a job means to the others. */
enum job_role {
    ROLE_NONE,    /* stopped in the queue, or corrupt */
    ROLE_WAITER,  /* can be started */
    ROLE_LIVE,    /* running, and getting somewhere */
    ROLE_DYING,   /* room on its way */
    ROLE_DORMANT, /* stopped or idle, perhaps for ever: just memory in use */
};

enum job_role job_role(const struct policy_job *job);

void pools_survey(struct pools *pools, const struct policy_view *view);

/* The pool of the job's cap, or MACHINE_POOL if it has none. Every job is in that one too. */
size_t pools_find(const struct pools *pools, const struct policy_job *job);

/* The headroom to keep, if making more takes this long. */
uint64_t pool_margin_bytes(const struct pool *pool, uint64_t delay_ms);

/* What the live jobs may hold together. */
uint64_t pool_budget_bytes(const struct pool *pool);
