/* What finished jobs have taught about a family: the jobs with one compiler and set of flags. Pure.
 */
#pragma once

#include "policy/curve.h"

#define FAMILY_CURVES 14

struct family {
    uint64_t key; /* never 0 for a family in use */
    uint64_t compiler_key;
    uint32_t finished_count;
    uint32_t unused;
    struct curve curves[FAMILY_CURVES]; /* of the jobs that finished last */
};

/* Takes in the curve of a job that ran to a successful end. */
void family_learn(struct family *family, const struct curve *curve);
