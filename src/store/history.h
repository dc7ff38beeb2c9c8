/* History: the memory curves of earlier jobs and families. It is only a cache, so a failure is
 * logged and reads as "not known". A NULL state_dir keeps nothing. */
#pragma once

#include "policy/curve.h"
#include "tools/job.h"

#include <stdbool.h>

bool history_load_job(const char *state_dir, const struct job_keys *keys, struct curve *curve);
void history_store_job(const char *state_dir, const struct job_keys *keys,
                       const struct curve *curve);

/* Voids the family's jobs that were stored before since_ms, a date. The curve is that of the job
 * that showed them to be too small. */
void history_mark_outgrown(const char *state_dir, uint64_t family_key, const struct curve *curve,
                           uint64_t since_ms);

/* A job that was spilled has its curve stored a second time, under these keys. */
struct job_keys history_spill_keys(const struct job_keys *keys);

bool history_load_family(const char *state_dir, uint64_t key, struct family *family);
void history_store_family(const char *state_dir, const struct family *family);
