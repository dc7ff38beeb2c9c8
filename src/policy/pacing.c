#include "policy/pacing.h"

#include "base/number.h"

/* A curve that is less uneven than this counts as flat, and needs no gap. */
#define FLAT_UNEVENNESS 0.4F

/* A job that would have to wait for more than this many of its own gaps is small beside the last
 * one to start, and does not wait. */
#define EXEMPT_GAPS 1.6F

/* If n jobs would fit by their first guess, each waits until the one before holds this many n-ths
 * of the guess. Jobs that grow steadily then start at even gaps, whatever their speed. */
#define LEAD_FACTOR 2.0F

/* It waits only while that job is growing: by this factor in the second half of its run so far. A
 * run shorter than LEAST_GROWTH_MS has too few samples to tell. */
#define GROWING_FACTOR 1.15F
#define LEAST_GROWTH_MS 200

/* A job uses up memory times time: the area under its curve. In the long run a budget can take one
 * job in each area / budget, so a gap of that length costs nothing. The unevenness is 0 for a flat
 * curve, and 1 for a straight rise from nothing. */
static uint64_t gap_ms(const struct forecaster *forecaster, const struct forecast *forecast,
                       uint64_t budget_bytes)
{
    float area = 0, squares = 0, peak = 0;
    for (size_t i = 1; i < FORECAST_MOMENTS; i++) {
        float share = forecast->bytes[i] / ((float)budget_bytes + 1);
        float ms = forecast_moment_ms(forecaster, i) - forecast_moment_ms(forecaster, i - 1);
        area += share * ms;
        squares += share * share * ms;
        peak = share > peak ? share : peak;
    }
    float unevenness = area * peak > 0 ? 3 * (1 - squares / (area * peak)) : 0;
    return unevenness > FLAT_UNEVENNESS && area < (float)UINT32_MAX ? (uint64_t)area : 0;
}

bool pacing_claim_start(uint64_t *next_start_ms, const struct forecaster *forecaster,
                        const struct forecast *forecast, uint64_t budget_bytes)
{
    uint64_t now_ms = forecaster->view->now_ms;
    uint64_t own_ms = gap_ms(forecaster, forecast, budget_bytes);
    float early_ms = (float)sub_u64(*next_start_ms, add_u64(now_ms, MIN_ADMISSION_MS));
    if (early_ms > 0)
        return early_ms > (float)own_ms * EXEMPT_GAPS;
    *next_start_ms = add_u64(max_u64(*next_start_ms, now_ms), own_ms);
    return true;
}

static bool is_growing(const struct policy_job *job)
{
    const uint32_t *kib = job->observed.peak_kib;
    uint32_t halfway_kib = kib[CURVE_BUCKETS / 2 - 1];
    return job->observed.duration_ms < LEAST_GROWTH_MS ||
           (float)kib[CURVE_BUCKETS - 1] > (float)halfway_kib * GROWING_FACTOR;
}

bool pacing_awaits_sibling(const struct policy_job *sibling, uint64_t peak_bytes,
                           uint64_t budget_bytes)
{
    float share = (float)peak_bytes / ((float)budget_bytes + 1);
    float lead_bytes = (float)peak_bytes * share * LEAD_FACTOR;
    return is_growing(sibling) && (float)job_seen_peak_bytes(sibling) < lead_bytes;
}
