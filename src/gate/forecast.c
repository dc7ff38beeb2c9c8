#include "gate/forecast.h"

#include "base/number.h"

static const float HEAVY_PRIOR_SHARE = 0.667F;
static const float LIGHT_PRIOR_SHARE = 0.125F;
static const float PRIOR_LIMIT_SHARE = 0.3F;
static const float PRIOR_WEIGHT = 0.1F;
static const float BORROWED_WEIGHT = 0.3F;
static const float RECORD_WEIGHT = 100.0F;
static const float STRETCH_WEIGHT = 0.1F;
static const float TOLERANCE = 0.15F;
static const float OPEN_GROWTH = 1.3F;
static const float OPEN_LIFE = 2.0F;
static const float OPEN_PEAK = 0.5F;
static const float RESTART_MARGIN = 0.1F;
static const float PINNED_MARGIN = 1.25F;
static const float PIONEER_WEIGHT = 1.0F;
static const float PRIOR_DISTANCE = 0.3F;

#define KIN_PROBES 8

static float max_f(float a, float b)
{
    return a > b ? a : b;
}

static float min_f(float a, float b)
{
    return a < b ? a : b;
}

static const struct curve *seen_curve(const struct policy_job *job)
{
    return job->observed.duration_ms >= job->attempted.duration_ms ? &job->observed
                                                                   : &job->attempted;
}

static float seen_peak_bytes(const struct policy_job *job)
{
    return (float)max_u64(job->held_bytes, max_u64(curve_peak_bytes(&job->observed),
                                                   curve_peak_bytes(&job->attempted)));
}

static size_t kin_index(const struct forecaster *forecaster, uint64_t key)
{
    for (size_t probe = 0; probe < KIN_PROBES; probe++) {
        size_t index = (key % FORECAST_KINS + probe) % FORECAST_KINS;
        if (forecaster->kins[index].key == key || forecaster->kins[index].key == 0)
            return index;
    }
    return FORECAST_KINS;
}

static const struct kin *find_kin(const struct forecaster *forecaster, const struct policy_job *job)
{
    static const struct kin none;
    size_t index = kin_index(forecaster, job->family_key);
    return index < FORECAST_KINS ? &forecaster->kins[index] : &none;
}

static void adopt_family(struct kin *kin, const struct policy_view *view,
                         const struct policy_job *job)
{
    kin->key = job->family_key;
    for (size_t i = 0; i < view->family_count; i++) {
        const struct family *family = &view->families[i];
        if (family->key == 0 || family->finished_count == 0)
            continue;
        if (family->key == job->family_key) {
            kin->family = family;
            break;
        }
        if (family->compiler_key == job->compiler_key &&
            (!kin->family || family->finished_count > kin->family->finished_count))
            kin->family = family;
    }
    if (!kin->family)
        return;
    kin->borrowed = kin->family->key != job->family_key;
    for (size_t i = 0; i < FAMILY_CURVES; i++) {
        const struct curve *curve = &kin->family->curves[i];
        kin->finished_peak_bytes = max_f(kin->finished_peak_bytes, (float)curve_peak_bytes(curve));
        kin->longest_ms = (uint32_t)max_u64(kin->longest_ms, curve->duration_ms);
    }
}

void forecaster_init(struct forecaster *forecaster, const struct policy_view *view)
{
    *forecaster = (struct forecaster){.view = view, .horizon_ms = 1};
    for (size_t i = 0; i < view->job_count; i++) {
        const struct policy_job *job = &view->jobs[i];
        const struct curve *seen = seen_curve(job);
        float length_ms = (float)max_u64(job->recorded.duration_ms, seen->duration_ms);
        forecaster->horizon_ms = max_f(forecaster->horizon_ms, length_ms);
        size_t index = kin_index(forecaster, job->family_key);
        if (index == FORECAST_KINS || job->family_key == 0)
            continue;
        struct kin *kin = &forecaster->kins[index];
        if (kin->key == 0)
            adopt_family(kin, view, job);
        forecaster->horizon_ms = max_f(forecaster->horizon_ms, (float)kin->longest_ms);
        kin->unfinished_peak_bytes = max_f(kin->unfinished_peak_bytes, seen_peak_bytes(job));
        if (seen->duration_ms > kin->longest_ms) {
            kin->pioneer_count++;
            if (!kin->pioneer || seen->duration_ms > kin->pioneer->duration_ms)
                kin->pioneer = seen;
        }
    }
}

float forecaster_moment_ms(const struct forecaster *forecaster, size_t moment)
{
    float share = (float)moment / (FORECAST_MOMENTS - 1);
    return forecaster->horizon_ms * share * share;
}

static float prior_bytes(const struct policy_view *view, const struct policy_job *job)
{
    float share = job->flags & JOB_HEAVY_KIND ? HEAVY_PRIOR_SHARE : LIGHT_PRIOR_SHARE;
    float bytes = (float)job->job_memory_bytes * share;
    if (!(job->flags & JOB_RESTARTABLE))
        return bytes;
    return min_f(bytes, (float)min_u64(view->limit_bytes, job->cap_bytes) * PRIOR_LIMIT_SHARE);
}

float forecast_peak_bytes(const struct forecaster *forecaster, const struct policy_job *job)
{
    float own = seen_peak_bytes(job);
    if (job->recorded.duration_ms)
        return max_f(own, (float)curve_peak_bytes(&job->recorded));
    const struct kin *kin = find_kin(forecaster, job);
    float prior = prior_bytes(forecaster->view, job);
    if (kin->family) {
        float count = (float)kin->family->finished_count;
        if (job->flags & JOB_RESTARTABLE)
            count *= (kin->borrowed ? BORROWED_WEIGHT : 1) / PRIOR_WEIGHT;
        else if (kin->borrowed)
            count = 0;
        prior /= 1 + count;
    }
    return max_f(max_f(own, prior), max_f(kin->finished_peak_bytes, kin->unfinished_peak_bytes));
}

float forecast_duration_ms(const struct forecaster *forecaster, const struct policy_job *job)
{
    if (job->recorded.duration_ms)
        return (float)job->recorded.duration_ms;
    const struct kin *kin = find_kin(forecaster, job);
    if (!kin->family || kin->borrowed)
        return forecaster->horizon_ms;
    return (float)(kin->pioneer ? kin->pioneer->duration_ms : kin->longest_ms);
}

struct blend {
    const struct curve *seen;
    float progress_ms[FORECAST_MOMENTS]; /* of the job, at each moment */
    float weighted_bytes[FORECAST_MOMENTS];
    float weight;
};

static float likeness(float distance)
{
    float excess = 1 + distance * distance / (TOLERANCE * TOLERANCE);
    return 1 / (excess * excess);
}

/* How far an example is from what the job has shown, from 0 to 1. */
static float distance(const struct curve *seen, const struct curve *example, float stretch)
{
    float apart = 0;
    float total = (float)curve_peak_bytes(example);
    for (size_t i = 0; i < CURVE_BUCKETS && seen->duration_ms; i++) {
        float at_ms = ((float)i + 0.9F) * (float)seen->duration_ms / CURVE_BUCKETS;
        float own = curve_bytes_at(seen, at_ms);
        float other = curve_bytes_at(example, at_ms / stretch);
        apart += max_f(own, other) - min_f(own, other);
        total += max_f(own, other);
    }
    return apart / (total + 1);
}

static void add_finished(struct blend *blend, const struct curve *example, float stretch,
                         float weight)
{
    if ((float)example->duration_ms * stretch <= (float)blend->seen->duration_ms)
        return;
    weight *= likeness(distance(blend->seen, example, stretch));
    blend->weight += weight;
    for (size_t i = 0; i < FORECAST_MOMENTS; i++)
        blend->weighted_bytes[i] +=
            weight * curve_bytes_at(example, blend->progress_ms[i] / stretch);
}

static void add_unfinished(struct blend *blend, const struct curve *example, float floor_bytes,
                           float weight)
{
    float known_ms = (float)example->duration_ms;
    float last = (float)example->peak_kib[CURVE_BUCKETS - 1] * 1024;
    float level =
        max_f(floor_bytes, max_f(last * OPEN_GROWTH, (float)curve_peak_bytes(example) * OPEN_PEAK));
    blend->weight += weight;
    for (size_t i = 0; i < FORECAST_MOMENTS; i++) {
        float at_ms = blend->progress_ms[i];
        float life = known_ms * OPEN_LIFE + 1;
        blend->weighted_bytes[i] +=
            weight * (at_ms < known_ms
                          ? curve_bytes_at(example, at_ms)
                          : max_f(floor_bytes, level * life / (life + at_ms - known_ms)));
    }
}

static void add_examples(struct blend *blend, const struct forecaster *forecaster,
                         const struct policy_job *job)
{
    static const float stretches[] = {0.6F, 0.8F, 1.15F, 1.4F, 1.8F};
    const struct kin *kin = find_kin(forecaster, job);
    if (job->recorded.duration_ms) {
        add_finished(blend, &job->recorded, 1, RECORD_WEIGHT);
        for (size_t i = 0; i < COUNT_OF(stretches); i++)
            add_finished(blend, &job->recorded, stretches[i], RECORD_WEIGHT * STRETCH_WEIGHT);
    } else if (kin->family) {
        float count = (float)kin->family->finished_count;
        float weight = kin->borrowed ? BORROWED_WEIGHT / min_f(count, FAMILY_CURVES)
                                     : max_f(1, count / FAMILY_CURVES);
        for (size_t i = 0; i < FAMILY_CURVES; i++)
            add_finished(blend, &kin->family->curves[i], 1, weight);
    }
    float prior = prior_bytes(forecaster->view, job);
    if (kin->pioneer && !job->recorded.duration_ms)
        add_unfinished(blend, kin->pioneer, kin->family ? 0 : prior,
                       PIONEER_WEIGHT * (float)kin->pioneer_count *
                           likeness(distance(blend->seen, kin->pioneer, 1)));
    add_unfinished(blend, blend->seen, prior, PRIOR_WEIGHT * likeness(PRIOR_DISTANCE));
}

void forecast_job(const struct forecaster *forecaster, const struct policy_job *job, float delay_ms,
                  struct forecast *forecast)
{
    struct blend blend = {.seen = seen_curve(job)};
    float progress_ms = -delay_ms;
    if (job->state == JOB_RUNNING)
        progress_ms =
            (float)job->observed.duration_ms +
            (float)sub_u64(forecaster->view->now_ms, max_u64(job->sampled_ms, job->started_ms)) *
                (float)min_u64(job->speed_permille, 1000) / 1000;
    for (size_t i = 0; i < FORECAST_MOMENTS; i++)
        blend.progress_ms[i] = progress_ms + forecaster_moment_ms(forecaster, i);

    bool pinned = !(job->flags & JOB_RESTARTABLE);
    float flat = pinned ? forecast_peak_bytes(forecaster, job) * PINNED_MARGIN : 0;
    float margin = job->state == JOB_WAITING ? 1 + RESTART_MARGIN * (float)job->restart_count : 1;
    if (!pinned)
        add_examples(&blend, forecaster, job);
    for (size_t i = 0; i < FORECAST_MOMENTS; i++) {
        float at_ms = blend.progress_ms[i];
        float bytes = pinned ? flat : blend.weighted_bytes[i] / blend.weight;
        if (!pinned && at_ms < (float)job->attempted.duration_ms)
            bytes = curve_bytes_at(&job->attempted, at_ms);
        forecast->bytes[i] = at_ms < 0 ? 0 : bytes * margin;
    }
    forecast->bytes[0] = max_f(forecast->bytes[0], (float)job->held_bytes);
}
