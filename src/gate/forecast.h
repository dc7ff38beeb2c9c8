/* What a job will hold from now on. Part of the policy.
 *
 * A forecast is the weighted mean of examples: the job's own last run, its finished siblings, the
 * running sibling that has come furthest, and a prior. An example weighs more the better it
 * matches what the job has shown so far. Floats are used because no input can overflow them. */
#pragma once

#include "gate/policy.h"

/* The moments that are looked at: close together soon, further apart later. */
#define FORECAST_MOMENTS 64

struct forecast {
    float bytes[FORECAST_MOMENTS];
};

/* What is known of one family: from its finished jobs, and from those in the ledger now. */
struct kin {
    uint64_t key;
    const struct family *family; /* or NULL */
    const struct curve *pioneer; /* the longest unfinished run, if it outlasts all finished ones */
    float finished_peak_bytes;
    float unfinished_peak_bytes;
    uint32_t longest_ms;    /* of the finished */
    uint32_t pioneer_count; /* how many jobs have outlasted that */
    bool borrowed;          /* none has finished, so family is another of the same compiler */
};

#define FORECAST_KINS 128

struct forecaster {
    const struct policy_view *view;
    float horizon_ms;
    struct kin kins[FORECAST_KINS];
};

void forecaster_init(struct forecaster *forecaster, const struct policy_view *view);

/* How far ahead a moment lies, in the jobs' own progress. */
float forecaster_moment_ms(const struct forecaster *forecaster, size_t moment);

/* The most that the job is likely to hold. Cheap. */
float forecast_peak_bytes(const struct forecaster *forecaster, const struct policy_job *job);

/* How long a waiting job is likely to run; 0 if nothing tells. */
float forecast_duration_ms(const struct forecaster *forecaster, const struct policy_job *job);

/* For a waiting job, as if it started delay_ms from now. */
void forecast_job(const struct forecaster *forecaster, const struct policy_job *job, float delay_ms,
                  struct forecast *forecast);
