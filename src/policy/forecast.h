/* What a job will hold from now on.
 *
 * A forecast is the weighted mean and variance of examples: the job's own last run or its finished
 * siblings, the running sibling that has come furthest, and the first guess. An example weighs more
 * the better it matches what the job has shown so far. The figures are floats, which no input can
 * overflow. */
#pragma once

#include "policy/budget.h"
#include "policy/siblings.h"

/* The moments that are looked at, from now to the end of the longest curve known: close together
 * soon, further apart later. They are counted in progress, since busy CPUs slow all jobs alike. */
#define FORECAST_MOMENTS 64

struct forecast {
    float bytes[FORECAST_MOMENTS];
    float variance[FORECAST_MOMENTS];
};

struct forecaster {
    const struct policy_view *view;
    struct sibling_table siblings;
};

void forecaster_init(struct forecaster *forecaster, const struct policy_view *view);

/* How far ahead a moment lies. */
float forecast_moment_ms(const struct forecaster *forecaster, size_t moment);

/* The most that the job is likely to hold. Cheap. */
uint64_t forecast_peak_bytes(const struct forecaster *forecaster, const struct policy_job *job);

/* How long the job may well run in all. Cheap. */
uint32_t forecast_duration_ms(const struct forecaster *forecaster, const struct policy_job *job);

/* For a job that runs, or that waits and would start now. */
void forecast_job(const struct forecaster *forecaster, const struct policy_job *job,
                  struct forecast *forecast);

/* Adds one forecast to another, taking their errors as independent. */
void forecast_add(struct forecast *sum, const struct forecast *forecast);

/* Whether the load and the job together stay within the budget at every moment at which the job
 * matters, with margins for their spread and their growth. */
bool forecast_fits(const struct forecaster *forecaster, const struct forecast *load,
                   const struct forecast *job, const struct budget *budget);
