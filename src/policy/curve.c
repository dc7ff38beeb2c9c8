#include "policy/curve.h"

#include "base/number.h"
#include "base/size.h"

#include <string.h>

uint64_t curve_peak_bytes(const struct curve *curve)
{
    uint32_t peak_kib = 0;
    for (size_t i = 0; i < CURVE_BUCKETS; i++)
        peak_kib = curve->peak_kib[i] > peak_kib ? curve->peak_kib[i] : peak_kib;
    return peak_kib * KIB;
}

float curve_bytes_at(const struct curve *curve, float progress_ms)
{
    if (!(progress_ms >= 0 && progress_ms < (float)curve->duration_ms))
        return 0;
    float position = progress_ms * CURVE_BUCKETS / (float)curve->duration_ms;
    size_t bucket = min_u64((unsigned)position, CURVE_BUCKETS - 1);
    float peak = (float)curve->peak_kib[bucket];
    float before = bucket ? (float)curve->peak_kib[bucket - 1] : 0;
    /* Compilers grow steadily and free all at once, so a rise is a slope and a fall is a step. */
    if (before < peak)
        peak = before + (peak - before) * (position - (float)bucket);
    return peak * KIB;
}

static void halve_resolution(struct recorder *recorder)
{
    uint32_t *peak_kib = recorder->peak_kib;
    for (size_t i = 0; i < RECORDER_BUCKETS / 2; i++)
        peak_kib[i] = (uint32_t)max_u64(peak_kib[2 * i], peak_kib[2 * i + 1]);
    memset(peak_kib + RECORDER_BUCKETS / 2, 0, sizeof recorder->peak_kib / 2);
    recorder->bucket_ms *= 2;
}

static void raise_bucket(struct recorder *recorder, uint64_t bucket, uint64_t kib)
{
    recorder->peak_kib[bucket] = (uint32_t)max_u64(recorder->peak_kib[bucket], kib);
}

void recorder_add(struct recorder *recorder, uint64_t progress_ms, uint64_t held_bytes)
{
    uint64_t from_ms = recorder->progress_ms;
    uint64_t to_ms = max_u64(from_ms, min_u64(progress_ms, UINT32_MAX));
    uint64_t from_kib = recorder->last_kib;
    uint64_t to_kib = min_u64(held_bytes / KIB, UINT32_MAX);
    if (recorder->bucket_ms == 0)
        recorder->bucket_ms = 1;
    while (to_ms / recorder->bucket_ms >= RECORDER_BUCKETS)
        halve_resolution(recorder);

    /* Between two samples, a rise is taken as steady and a fall as late. */
    uint64_t last = to_ms / recorder->bucket_ms;
    for (uint64_t bucket = from_ms / recorder->bucket_ms; bucket < last; bucket++) {
        uint64_t elapsed_ms = (bucket + 1) * recorder->bucket_ms - from_ms;
        raise_bucket(recorder, bucket,
                     from_kib + sub_u64(to_kib, from_kib) * elapsed_ms / (to_ms - from_ms));
    }
    raise_bucket(recorder, last, to_kib);
    recorder->progress_ms = (uint32_t)to_ms;
    recorder->last_kib = (uint32_t)to_kib;
}

struct curve recorder_curve(const struct recorder *recorder)
{
    struct curve curve = {0};
    if (recorder->bucket_ms == 0)
        return curve;
    curve.duration_ms = (uint32_t)max_u64(recorder->progress_ms, 1);
    size_t used = recorder->progress_ms / recorder->bucket_ms + 1;
    for (size_t i = 0; i < CURVE_BUCKETS; i++) {
        size_t first = i * used / CURVE_BUCKETS;
        size_t end = max_u64((i + 1) * used / CURVE_BUCKETS, first + 1);
        for (size_t from = first; from < end; from++)
            curve.peak_kib[i] = (uint32_t)max_u64(curve.peak_kib[i], recorder->peak_kib[from]);
    }
    return curve;
}

void family_learn(struct family *family, const struct curve *curve)
{
    if (curve->duration_ms == 0)
        return;
    family->curves[family->finished_count % FAMILY_CURVES] = *curve;
    if (++family->finished_count == 0)
        family->finished_count = FAMILY_CURVES;
}
