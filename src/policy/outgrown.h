/* History that a job has just outgrown is suspect for its siblings too. */
#pragma once

#include "policy/policy.h"

/* Whether a job that has reached peak_bytes is far larger than its record, by enough to matter. */
bool outgrown_by(const struct curve *record, uint64_t peak_bytes, uint64_t limit_bytes);

/* Clears the records in each family in which a job has outgrown its own. */
void outgrown_drop_records(struct policy_job *jobs, size_t job_count, uint64_t limit_bytes);
