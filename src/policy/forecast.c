#include "policy/forecast.h"

#include "base/number.h"
#include "policy/tuning.h"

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
    siblings_gather(&forecaster->siblings, view);
}

float forecast_moment_ms(const struct forecaster *forecaster, size_t moment)
{
    float share = (float)moment / (FORECAST_MOMENTS - 1);
    return ((float)forecaster->siblings.longest_ms + 1) * share * share;
}

static float limit_of(const struct forecaster *forecaster, const struct policy_job *job)
{
    return (float)min_u64(forecaster->view->limit_bytes, job->cap_bytes);
}

/* How alike in size the job's source and a sibling's are, from 0 to 1; 1 if either is unknown. */
static float size_likeness(const struct policy_job *job, uint64_t siblings_bytes)
{
    float own = (float)job->source_bytes, other = (float)siblings_bytes;
    if (own == 0 || other == 0)
        return 1;
    float error = 2 * (own - other) / (own + other) / SIZE_TOLERANCE;
    return 1 / (1 + error * error);
}

static float best_size_likeness(const struct policy_job *job, const struct family *family)
{
    float best = family ? 0 : 1;
    for (size_t i = 0; family && i < min_u64(family->finished_count, FAMILY_CURVES); i++)
        best = max_f(best, size_likeness(job, family->source_bytes[i]));
    return best;
}

static float size_stretch(const struct policy_job *job, const struct siblings *siblings,
                          size_t index)
{
    float own = (float)job->source_bytes, other = (float)siblings->family->source_bytes[index];
    if (!siblings->length_follows_size || own == 0 || other == 0)
        return 1;
    return max_f(1 / MAX_SIZE_STRETCH, min_f(MAX_SIZE_STRETCH, own / other));
}

/* What the job's language, architectures and size suggest. */
static float bytes_by_command(const struct policy_job *job)
{
    float share = job->flags & JOB_HEAVY_KIND   ? HEAVY_PRIOR_SHARE
                  : job->flags & JOB_LIGHT_KIND ? LIGHT_PRIOR_SHARE
                                                : USUAL_PRIOR_SHARE;
    /* A source's stages share its prior, so that a first build tries as many sources at once for
     * eight architectures as it would for one. */
    if (job->flags & JOB_HEAVY_KIND)
        share = max_f(share / (float)max_u64(job->architecture_count, 1), USUAL_PRIOR_SHARE);
    float job_memory = (float)job->job_memory_bytes;
    float by_size = min_f((float)job->source_bytes * PRIOR_PER_SOURCE_BYTE, job_memory);
    float bytes = max_f(job_memory * share, by_size) * (float)max_u64(job->parallel_count, 1);
    return min_f(bytes, (float)(UNKNOWN / 2));
}

/* Most tasks are far smaller than a compile, and would run one by one if their prior stayed. But
 * nothing can undo their start, and a suite may hold a few large tests among many small ones. So
 * the prior is dropped only for a task that is running as its finished siblings did. For the others
 * it falls slowly, as more siblings finish. */
static float task_prior_share(const struct policy_job *job, const struct siblings *siblings)
{
    uint32_t age_ms = job->observed.duration_ms;
    if (!siblings->family)
        return 1;
    if (job->held_bytes / TASK_LIKENESS_FACTOR > siblings->finished_peak_bytes ||
        age_ms / TASK_LIKENESS_FACTOR > siblings->longest_ms)
        return 1;
    if (age_ms >= TASK_SETTLE_MS)
        return 0;
    float trust = (float)siblings->finished_count / TASK_TRUSTED_SIBLINGS;
    return max_f(TASK_LEAST_PRIOR_SHARE, 1 / (1 + trust * trust));
}

/* The least that a job counts as. */
static float least_bytes(const struct forecaster *forecaster, const struct policy_job *job)
{
    if (job->recorded.duration_ms)
        return 0;
    float bytes = min_f((float)job->job_memory_bytes * LEAST_PRIOR_SHARE,
                        limit_of(forecaster, job) * LEAST_PRIOR_LIMIT_SHARE);
    bool is_settled = job_is_unrestartable_task(job) &&
                      task_prior_share(job, siblings_of(&forecaster->siblings, job)) == 0;
    return is_settled ? bytes * SETTLED_TASK_LEAST_SHARE : bytes;
}

/* The flat guess for a job of which nothing is known. Every small sibling that finishes lowers it,
 * but only for a task, or a job that can be evicted if the guess proves too low. */
static float prior_bytes(const struct forecaster *forecaster, const struct policy_job *job)
{
    const struct siblings *siblings = siblings_of(&forecaster->siblings, job);
    float bytes = bytes_by_command(job);
    if (job_is_unrestartable_task(job))
        return min_f(bytes * task_prior_share(job, siblings),
                     limit_of(forecaster, job) * TASK_PRIOR_LIMIT_SHARE);
    if (!(job->flags & JOB_RESTARTABLE))
        return bytes;
    bytes = min_f(bytes, limit_of(forecaster, job) * PRIOR_LIMIT_SHARE);
    float count = (float)siblings->finished_count * best_size_likeness(job, siblings->family);
    return min_f(bytes, (bytes + count * (float)siblings->finished_peak_bytes) / (1 + count));
}

uint64_t forecast_peak_bytes(const struct forecaster *forecaster, const struct policy_job *job)
{
    if (job->recorded.duration_ms)
        return max_u64(job_seen_peak_bytes(job), curve_peak_bytes(&job->recorded));
    uint64_t prior = (uint64_t)max_f(prior_bytes(forecaster, job), least_bytes(forecaster, job));
    return max_u64(prior,
                   max_u64(job->held_bytes, siblings_of(&forecaster->siblings, job)->peak_bytes));
}

uint32_t forecast_duration_ms(const struct forecaster *forecaster, const struct policy_job *job)
{
    const struct siblings *siblings = siblings_of(&forecaster->siblings, job);
    if (job->recorded.duration_ms)
        return job->recorded.duration_ms;
    if (!siblings->family)
        return forecaster->siblings.longest_ms;
    const struct family *family = siblings->family;
    float weight = UNLIKE_LENGTH_WEIGHT, sum_ms = weight * (float)forecaster->siblings.longest_ms;
    for (size_t i = 0; i < min_u64(family->finished_count, FAMILY_CURVES); i++) {
        float alike = size_likeness(job, family->source_bytes[i]);
        weight += alike;
        sum_ms += alike * (float)family->curves[i].duration_ms * size_stretch(job, siblings, i);
    }
    if (siblings->furthest) {
        float alike =
            (float)siblings->outlasting_count * size_likeness(job, siblings->furthest_source_bytes);
        weight += alike;
        sum_ms += alike * (float)siblings->furthest->duration_ms;
    }
    return (uint32_t)max_u64(min_u64((uint64_t)(sum_ms / weight), UINT32_MAX),
                             job->attempted.duration_ms);
}

/* How well an example explains what a job has shown, from 0 to 1. */
static float likeness(const struct curve *seen, const struct curve *example, float stretch)
{
    /* The total starts at the example's peak, so that differences in a job's first moments, when
     * it holds little, hardly count. */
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

/* Adds a whole run, as if it had taken stretch times as long, unless the job has run longer. */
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

/* Adds the start of a run, and a guess at the rest. */
static void add_unfinished(struct blend *blend, const struct curve *example, float prior,
                           float weight)
{
    float known_ms = (float)example->duration_ms;
    float life_ms = (known_ms + 1) * UNSEEN_LIFE;
    float peak = (float)curve_peak_bytes(example);
    float least = peak > prior ? min_f(prior, peak * UNSEEN_PEAK_SHARE) : prior;
    float last = (float)example->peak_kib[CURVE_BUCKETS - 1] * KIB;
    float later = max_f(least, last * UNSEEN_GROWTH);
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

static void add_siblings(struct blend *blend, const struct policy_job *job,
                         const struct siblings *siblings, float prior)
{
    if (siblings->family) {
        float weight = max_f(1, (float)siblings->family->finished_count / FAMILY_CURVES);
        for (size_t i = 0; i < FAMILY_CURVES; i++) {
            uint64_t source_bytes = siblings->family->source_bytes[i];
            add_finished(blend, &siblings->family->curves[i], size_stretch(job, siblings, i),
                         weight * size_likeness(job, source_bytes));
        }
    }
    if (siblings->furthest) {
        /* A sibling of the job's own age has nothing to teach it. */
        float lead =
            max_f(0, 1 - (float)blend->seen->duration_ms / siblings->furthest->duration_ms);
        float weight = lead * (float)siblings->outlasting_count *
                       likeness(blend->seen, siblings->furthest, 1) *
                       size_likeness(job, siblings->furthest_source_bytes);
        add_unfinished(blend, siblings->furthest, siblings->family ? 0 : prior, weight);
    }
}

static void add_examples(struct blend *blend, const struct forecaster *forecaster,
                         const struct policy_job *job)
{
    float prior = prior_bytes(forecaster, job);
    if (job->recorded.duration_ms)
        add_record(blend, &job->recorded);
    else
        add_siblings(blend, job, siblings_of(&forecaster->siblings, job), prior);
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
static void forecast_unrestartable(const struct forecaster *forecaster,
                                   const struct policy_job *job, size_t start_moment,
                                   struct forecast *forecast)
{
    float bytes = (float)forecast_peak_bytes(forecaster, job) * (1 + UNRESTARTABLE_MARGIN);
    for (size_t i = start_moment; i < FORECAST_MOMENTS; i++)
        forecast->bytes[i] = bytes;
}

static void forecast_restartable(const struct forecaster *forecaster, const struct policy_job *job,
                                 size_t start_moment, struct forecast *forecast)
{
    struct blend blend = {.seen = job_seen_curve(job)};
    bool waits = job->state == JOB_WAITING;
    float now_ms = waits ? -forecast_moment_ms(forecaster, start_moment)
                         : progress_now_ms(job, forecaster->view->now_ms);
    for (size_t i = 0; i < FORECAST_MOMENTS; i++)
        blend.progress_ms[i] = now_ms + forecast_moment_ms(forecaster, i);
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
    if (start_moment == 0)
        forecast->bytes[0] = max_f(forecast->bytes[0], least_bytes(forecaster, job));
}

void forecast_job(const struct forecaster *forecaster, const struct policy_job *job,
                  size_t start_moment, struct forecast *forecast)
{
    *forecast = (struct forecast){0};
    if (job->flags & JOB_RESTARTABLE)
        forecast_restartable(forecaster, job, start_moment, forecast);
    else
        forecast_unrestartable(forecaster, job, start_moment, forecast);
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
    float budget = (float)budget_bytes, peak = 0;
    for (size_t i = 0; i < FORECAST_MOMENTS; i++)
        peak = max_f(peak, job->bytes[i]);
    float negligible =
        max_f(budget * NEGLIGIBLE_SHARE, min_f(budget * MINOR_SHARE, peak * MINOR_PEAK_SHARE));
    for (size_t i = 0; i < FORECAST_MOMENTS; i++) {
        if (i > 0 && job->bytes[i] < negligible)
            continue;
        float spare = budget - load->bytes[i] - job->bytes[i];
        if (spare < 0 ||
            spare * spare < DEVIATIONS * DEVIATIONS * (load->variance[i] + job->variance[i]))
            return false;
    }
    return true;
}
