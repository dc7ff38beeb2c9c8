/* Spreads the starts of jobs over time. Similar jobs that start together also peak together, and
 * the memory then stands idle before and after. Spread evenly, more of them fit. */
#pragma once

#include "policy/forecast.h"

/* Waiters are considered no more often than this, so a start may be early by as much. */
#define MIN_ADMISSION_MS 10

/* For a job whose curve can be forecast. next_start_ms is the budget's, and moves on if the job may
 * start now, which is what this returns. */
bool pacing_claim_start(uint64_t *next_start_ms, const struct forecaster *forecaster,
                        const struct forecast *forecast, uint64_t budget_bytes);

/* For a job that has no finished sibling, so that not even its length is known: whether it should
 * wait until the sibling that started last has grown further. */
bool pacing_awaits_sibling(const struct policy_job *sibling, uint64_t peak_bytes,
                           uint64_t budget_bytes);
