#include "store/history.h"

#include "base/clock.h"
#include "base/hash.h"
#include "store/history_table.h"

#include <string.h>

_Static_assert(CURVE_BUCKETS == STORED_PEAKS && FAMILY_CURVES == STORED_FAMILY_CURVES,
               "the conversions below copy peaks and curves one for one");

static struct curve curve_from_disk(const struct stored_curve *stored)
{
    struct curve curve = {.duration_ms = stored->duration_ms};
    memcpy(curve.peak_kib, stored->peak_kib, sizeof stored->peak_kib);
    return curve;
}

static struct stored_curve curve_to_disk(const struct curve *curve)
{
    struct stored_curve stored = {.duration_ms = curve->duration_ms};
    memcpy(stored.peak_kib, curve->peak_kib, sizeof stored.peak_kib);
    return stored;
}

static bool open_table(struct history_table *table, const char *state_dir, enum history_kind kind,
                       bool for_writing)
{
    return state_dir && history_table_open(table, state_dir, kind, for_writing) == 0;
}

static uint64_t outgrown_key(uint64_t family_key)
{
    return hash_text(family_key, "outgrown") | 1;
}

bool history_load_job(const char *state_dir, const struct job_keys *keys, struct curve *curve)
{
    AUTO_TABLE struct history_table table = {.fd = -1};
    struct history_record record, mark;
    if (!open_table(&table, state_dir, HISTORY_JOBS, false) ||
        !(history_table_find(&table, keys->exact, &record) ||
          history_table_find(&table, keys->named, &record)) ||
        (history_table_find(&table, outgrown_key(keys->family), &mark) &&
         record.stored_ms < mark.stored_ms))
        return false;
    *curve = curve_from_disk(&record.job);
    return true;
}

void history_mark_outgrown(const char *state_dir, uint64_t family_key, const struct curve *curve,
                           uint64_t since_ms)
{
    AUTO_TABLE struct history_table table = {.fd = -1};
    struct history_record mark = {
        .key = outgrown_key(family_key), .stored_ms = since_ms, .job = curve_to_disk(curve)};
    if (open_table(&table, state_dir, HISTORY_JOBS, true))
        history_table_merge(&table, &mark);
}

void history_store_job(const char *state_dir, const struct job_keys *keys,
                       const struct curve *curve)
{
    AUTO_TABLE struct history_table table = {.fd = -1};
    struct history_record record = {
        .key = keys->exact, .stored_ms = epoch_ms(), .job = curve_to_disk(curve)};
    if (!open_table(&table, state_dir, HISTORY_JOBS, true) ||
        history_table_put(&table, &record) < 0)
        return;
    record.key = keys->named;
    history_table_put(&table, &record);
}

struct job_keys history_spill_keys(const struct job_keys *keys)
{
    return (struct job_keys){.named = hash_text(keys->named, "spilled") | 1,
                             .exact = hash_text(keys->exact, "spilled") | 1};
}

bool history_load_family(const char *state_dir, uint64_t key, struct family *family)
{
    AUTO_TABLE struct history_table table = {.fd = -1};
    struct history_record record;
    if (!open_table(&table, state_dir, HISTORY_FAMILIES, false) ||
        !history_table_find(&table, key, &record))
        return false;
    *family = (struct family){.key = record.family.key,
                              .compiler_key = record.family.compiler_key,
                              .finished_count = record.family.finished_count};
    for (size_t i = 0; i < STORED_FAMILY_CURVES; i++)
        family->curves[i] = curve_from_disk(&record.family.curves[i]);
    return true;
}

void history_store_family(const char *state_dir, const struct family *family)
{
    struct history_record record = {.key = family->key,
                                    .stored_ms = epoch_ms(),
                                    .family = {.key = family->key,
                                               .compiler_key = family->compiler_key,
                                               .finished_count = family->finished_count}};
    for (size_t i = 0; i < STORED_FAMILY_CURVES; i++)
        record.family.curves[i] = curve_to_disk(&family->curves[i]);
    AUTO_TABLE struct history_table table = {.fd = -1};
    if (open_table(&table, state_dir, HISTORY_FAMILIES, true))
        history_table_put(&table, &record);
}
