/* What siblings tell about a job, gathered once for each decision. Part of the policy. */
#pragma once

#include "policy/policy.h"

struct kin {
    uint64_t key;
    const struct family *family; /* NULL until a sibling has finished */
    const struct curve *pioneer; /* the longest unfinished run, if it outlasts the finished ones */
    uint32_t pioneer_count;      /* how many runs do */
    uint32_t longest_ms;         /* of the finished ones */
    uint64_t peak_bytes;         /* of any sibling, finished or not */

    /* The finished jobs of the family or, while there are none, of its compiler. */
    uint64_t witness_count;
    uint64_t witness_peak_bytes;
};

#define KIN_SLOTS 128

struct kin_table {
    struct kin slots[KIN_SLOTS];
    uint32_t longest_ms; /* of any curve that bears on a job in the view */
};

void kin_gather(struct kin_table *table, const struct policy_view *view);

/* Never NULL: a family that the table has no room for is one of which nothing is known. */
const struct kin *kin_of(const struct kin_table *table, const struct policy_job *job);

/* The furthest that the job has come, in this attempt or an earlier one. */
const struct curve *job_seen_curve(const struct policy_job *job);

uint64_t job_seen_peak_bytes(const struct policy_job *job);
