/* What is known about a job's siblings, the jobs of the same family. It is gathered once for each
 * decision. */
#pragma once

#include "policy/policy.h"

struct siblings {
    uint64_t key;
    const struct family *family;  /* NULL until a sibling has finished */
    const struct curve *furthest; /* the longest unfinished run, if it outlasts the finished ones */
    uint32_t outlasting_count;    /* how many unfinished runs outlast them */
    uint32_t longest_ms;          /* of the finished ones */
    const struct policy_job *last_started; /* of those that are live, or NULL */
    uint64_t peak_bytes;                   /* of any sibling, finished or not */

    /* The finished jobs of the family or, while there are none, of its compiler. */
    uint64_t finished_count;
    uint64_t finished_peak_bytes;
};

#define SIBLING_SLOTS 128

struct sibling_table {
    struct siblings slots[SIBLING_SLOTS];
    uint32_t longest_ms; /* of any curve that bears on a job in the view */
};

void siblings_gather(struct sibling_table *table, const struct policy_view *view);

/* Never NULL: a family that the table has no room for is one of which nothing is known. */
const struct siblings *siblings_of(const struct sibling_table *table, const struct policy_job *job);
