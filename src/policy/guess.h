/* The first guess at the peak of a job that has no history. */
#pragma once

#include "policy/siblings.h"

float guess_peak_bytes(const struct policy_view *view, const struct siblings *siblings,
                       const struct policy_job *job);

/* The least that the job counts as, however small its siblings were. */
float guess_least_bytes(const struct policy_view *view, const struct siblings *siblings,
                        const struct policy_job *job);
