#include "policy/forecast.h"

#include "base/number.h"
#include "base/size.h"

/* The prior, as a share of job memory. */
static const float HEAVY_PRIOR_SHARE = 0.667F;
static const float LIGHT_PRIOR_SHARE = 0.125F;

/* Job memory may be far above the limit. A few jobs are tried at once even then, as eviction can
 * undo that. */
static const float PRIOR_LIMIT_SHARE = 0.3F;

/* What examples weigh before they are compared with the job; a sibling weighs 1. */
static const float RECORD_WEIGHT = 200.0F;
static const float STRETCHED_RECORD_WEIGHT = 8.0F;
static const float PRIOR_WEIGHT = 0.02F;

/* An example that is off by this share keeps a quarter of its weight. */
static const float TOLERANCE = 0.1F;

/* In that comparison the latest bucket counts this many times: it tells which stage has begun. */
static const float LATEST_WEIGHT = 4.0F;

/* Past all that is known of a run, it is taken to grow by this factor, and to hold no less than
 * the prior or, once it has passed that, this share of its peak. */
static const float UNCHARTED_GROWTH = 1.15F;
static const float UNCHARTED_PEAK_SHARE = 0.25F;

/* It is then even odds that it goes on for this many times as long again. */
static const float UNCHARTED_LIFE = 3.0F;

/* The margin that each restart adds, and the one for a job that cannot be restarted. */
static const float RESTART_MARGIN = 0.1F;
static const float PINNED_MARGIN = 0.25F;

/* A job that holds less than this share of the budget is in nobody's way. */
static const float NEGLIGIBLE_SHARE = 0.001F;

/* The examples for one job, being summed. */
struct blend {
    const struct curve *seen;
    float progress_ms[FORECAST_MOMENTS]; /* the job's at each moment; below 0 before its start */
    float weight;
    float bytes[FORECAST_MOMENTS];
    float squares[FORECAST_MOMENTS];
};

static float max_f(float a, float b)
{
    return a > b ? a : b;
}

static float min_f(float a, float b)
{
    return a < b ? a : b;
}

void forecaster_init(struct forecaster *forecaster, const struct policy_view *view)
{
    forecaster->view = view;
    kin_gather(&forecaster->kin, view);
}

static float moment_ms(const struct forecaster *forecaster, size_t moment)
{
    float share = (float)moment / (FORECAST_MOMENTS - 1);
    return ((float)forecaster->kin.longest_ms + 1) * share * share;
}

/* The flat guess for a job of which nothing is known. Every small job that ends lowers it. */
static float prior_bytes(const struct forecaster *forecaster, const struct policy_job *job)
{
    const struct kin *kin = kin_of(&forecaster->kin, job);
    float share = job->flags & JOB_HEAVY_KIND ? HEAVY_PRIOR_SHARE : LIGHT_PRIOR_SHARE;
    float bytes = (float)job->job_memory_bytes * share;
    if (job->flags & JOB_RESTARTABLE)
        bytes = min_f(bytes, (float)min_u64(forecaster->view->limit_bytes, job->cap_bytes) *
                                 PRIOR_LIMIT_SHARE);
    else if (!kin->family)
        return bytes;
    float count = (float)kin->witness_count;
    return min_f(bytes, (bytes + count * (float)kin->witness_peak_bytes) / (1 + count));
}

uint64_t forecast_peak_bytes(const struct forecaster *forecaster, const struct policy_job *job)
{
    if (job->recorded.duration_ms)
        return max_u64(job_seen_peak_bytes(job), curve_peak_bytes(&job->recorded));
    uint64_t prior = (uint64_t)prior_bytes(forecaster, job);
    return max_u64(prior, max_u64(job->held_bytes, kin_of(&forecaster->kin, job)->peak_bytes));
}

uint32_t forecast_duration_ms(const struct forecaster *forecaster, const struct policy_job *job)
{
    const struct kin *kin = kin_of(&forecaster->kin, job);
    if (job->recorded.duration_ms)
        return job->recorded.duration_ms;
    if (!kin->family)
        return forecaster->kin.longest_ms;
    return kin->pioneer ? kin->pioneer->duration_ms : kin->longest_ms;
}

/* How well an example explains what a job has shown, from 0 to 1. */
static float likeness(const struct curve *seen, const struct curve *example, float stretch)
{
    /* Starting from the example's peak makes a job's first moments prove little. */
    float total = (float)curve_peak_bytes(example) + 1;
    float apart = 0;
    for (size_t i = 0; i < CURVE_BUCKETS && seen->duration_ms; i++) {
        float at_ms = ((float)i + 0.9F) * (float)seen->duration_ms / CURVE_BUCKETS;
        float own = curve_bytes_at(seen, at_ms);
        float other = curve_bytes_at(example, at_ms / stretch);
        float weight = i == CURVE_BUCKETS - 1 ? LATEST_WEIGHT : 1;
        total += weight * max_f(own, other);
        apart += weight * (max_f(own, other) - min_f(own, other));
    }
    float error = apart / total / TOLERANCE;
    float doubt = 1 + error * error;
    return 1 / (doubt * doubt);
}

static void add_point(struct blend *blend, size_t moment, float weight, float bytes)
{
    blend->bytes[moment] += weight * bytes;
    blend->squares[moment] += weight * bytes * bytes;
}

/* A whole run, as if it had taken stretch times as long. It is no example once outlived. */
static void add_finished(struct blend *blend, const struct curve *example, float stretch,
                         float weight)
{
    float end_ms = (float)example->duration_ms * stretch;
    if (end_ms <= (float)blend->seen->duration_ms)
        return;
    weight *= likeness(blend->seen, example, stretch);
    blend->weight += weight;
    for (size_t i = 0; i < FORECAST_MOMENTS && blend->progress_ms[i] < end_ms; i++)
        add_point(blend, i, weight, curve_bytes_at(example, blend->progress_ms[i] / stretch));
}

/* The start of a run, and a guess at the rest. */
static void add_unfinished(struct blend *blend, const struct curve *example, float prior,
                           float weight)
{
    float known_ms = (float)example->duration_ms;
    float life_ms = (known_ms + 1) * UNCHARTED_LIFE;
    float peak = (float)curve_peak_bytes(example);
    float least = peak > prior ? min_f(prior, peak * UNCHARTED_PEAK_SHARE) : prior;
    float last = (float)example->peak_kib[CURVE_BUCKETS - 1] * KIB;
    float later = max_f(least, last * UNCHARTED_GROWTH);
    blend->weight += weight;
    for (size_t i = 0; i < FORECAST_MOMENTS; i++) {
        float at_ms = blend->progress_ms[i];
        add_point(blend, i, weight,
                  at_ms < known_ms ? curve_bytes_at(example, at_ms)
                                   : later * life_ms / (life_ms + at_ms - known_ms));
    }
}

static void add_record(struct blend *blend, const struct curve *record)
{
    /* A warm cache, a busy sibling thread or another CPU changes a compiler's pace. */
    static const float stretches[] = {0.7F, 0.87F, 1.15F, 1.4F};
    add_finished(blend, record, 1, RECORD_WEIGHT);
    for (size_t i = 0; i < COUNT_OF(stretches); i++)
        add_finished(blend, record, stretches[i], STRETCHED_RECORD_WEIGHT);
}

static void add_siblings(struct blend *blend, const struct kin *kin, float prior)
{
    if (kin->family) {
        float weight = max_f(1, (float)kin->family->finished_count / FAMILY_CURVES);
        for (size_t i = 0; i < FAMILY_CURVES; i++)
            add_finished(blend, &kin->family->curves[i], 1, weight);
    }
    if (kin->pioneer) {
        /* A sibling of the job's own age has nothing to teach it. */
        float lead = max_f(0, 1 - (float)blend->seen->duration_ms / kin->pioneer->duration_ms);
        float weight = lead * (float)kin->pioneer_count * likeness(blend->seen, kin->pioneer, 1);
        add_unfinished(blend, kin->pioneer, kin->family ? 0 : prior, weight);
    }
}

static void add_examples(struct blend *blend, const struct forecaster *forecaster,
                         const struct policy_job *job)
{
    float prior = prior_bytes(forecaster, job);
    if (job->recorded.duration_ms)
        add_record(blend, &job->recorded);
    else
        add_siblings(blend, kin_of(&forecaster->kin, job), prior);
    add_unfinished(blend, blend->seen, prior, PRIOR_WEIGHT);
}

/* Samples are up to an interval old. */
static float progress_now_ms(const struct policy_job *job, uint64_t now_ms)
{
    float since_ms = (float)sub_u64(now_ms, max_u64(job->sampled_ms, job->started_ms));
    float speed = (float)min_u64(job->speed_permille, 1000) / 1000;
    return (float)job->observed.duration_ms + since_ms * speed;
}

/* Nothing can undo the start of a job that cannot be restarted, so it counts at its peak. */
static void forecast_pinned(const struct forecaster *forecaster, const struct policy_job *job,
                            size_t start_moment, struct forecast *forecast)
{
    float bytes = (float)forecast_peak_bytes(forecaster, job) * (1 + PINNED_MARGIN);
    for (size_t i = start_moment; i < FORECAST_MOMENTS; i++)
        forecast->bytes[i] = bytes;
}

static void forecast_restartable(const struct forecaster *forecaster, const struct policy_job *job,
                                 size_t start_moment, struct forecast *forecast)
{
    struct blend blend = {.seen = job_seen_curve(job)};
    bool waits = job->state == JOB_WAITING;
    float now_ms = waits ? -moment_ms(forecaster, start_moment)
                         : progress_now_ms(job, forecaster->view->now_ms);
    for (size_t i = 0; i < FORECAST_MOMENTS; i++)
        blend.progress_ms[i] = now_ms + moment_ms(forecaster, i);
    add_examples(&blend, forecaster, job);

    float margin = waits ? 1 + RESTART_MARGIN * (float)job->restart_count : 1;
    for (size_t i = start_moment; i < FORECAST_MOMENTS; i++) {
        float mean = blend.bytes[i] / blend.weight;
        if (blend.progress_ms[i] < (float)job->attempted.duration_ms)
            mean = curve_bytes_at(&job->attempted, blend.progress_ms[i]);
        else
            forecast->variance[i] = max_f(0, blend.squares[i] / blend.weight - mean * mean);
        forecast->bytes[i] = mean * margin;
    }
    forecast->bytes[0] = max_f(forecast->bytes[0], (float)job->held_bytes);
}

void forecast_job(const struct forecaster *forecaster, const struct policy_job *job,
                  size_t start_moment, struct forecast *forecast)
{
    *forecast = (struct forecast){0};
    if (job->flags & JOB_RESTARTABLE)
        forecast_restartable(forecaster, job, start_moment, forecast);
    else
        forecast_pinned(forecaster, job, start_moment, forecast);
}

void forecast_add(struct forecast *sum, const struct forecast *forecast)
{
    for (size_t i = 0; i < FORECAST_MOMENTS; i++) {
        sum->bytes[i] += forecast->bytes[i];
        sum->variance[i] += forecast->variance[i];
    }
}

bool forecast_fits(const struct forecast *load, const struct forecast *job, uint64_t budget_bytes)
{
    float budget = (float)budget_bytes;
    for (size_t i = 0; i < FORECAST_MOMENTS; i++) {
        if (i > 0 && job->bytes[i] < budget * NEGLIGIBLE_SHARE)
            continue;
        float spare = budget - load->bytes[i] - job->bytes[i];
        if (spare < 0 || spare * spare < load->variance[i] + job->variance[i])
            return false;
    }
    return true;
}
