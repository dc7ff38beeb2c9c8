#include "policy/forecast.h"

#include "base/number.h"
#include "policy/guess.h"

/* What an example weighs before it is compared with the job. A finished sibling weighs 1. The job's
 * own last run is nearly always right, and the guess should count only when nothing else fits. */
#define RECORD_WEIGHT 200.0F
#define GUESS_WEIGHT 0.01F

/* An example that differs by this share from what the job has shown keeps a quarter of its weight.
 * Siblings made from one template differ by about this much. */
#define TOLERANCE 0.08F

/* Beyond the end of an unfinished example, a job is assumed to grow by this factor. */
#define UNSEEN_GROWTH 1.15F

/* A job that cannot be restarted counts at this many times its peak, since no eviction can correct
 * its forecast. */
#define UNRESTARTABLE_FACTOR 1.25F

/* Forecasts must leave this many standard deviations of the budget unused. */
#define DEVIATIONS 0.8F

/* Eviction keeps free what the jobs would gain in SUSTAINED_MS, if that is more than the reserve.
 * After an eviction, forecasts must leave this many times as much, or jobs that grow fast would be
 * evicted again and again. */
#define GAIN_FACTOR 2.0F

/* At moments when a job holds less than this share of the budget, it need not fit. So a quick job
 * does not wait for a shortage that comes after its end. */
#define NEGLIGIBLE_SHARE 0.001F

/* The examples for one job, being summed. */
struct blend {
    const struct curve *seen;
    float progress_ms[FORECAST_MOMENTS]; /* the job's at each moment */
    float weight;
    float bytes[FORECAST_MOMENTS];
    float squares[FORECAST_MOMENTS];
};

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

uint64_t forecast_peak_bytes(const struct forecaster *forecaster, const struct policy_job *job)
{
    if (job->recorded.duration_ms)
        return max_u64(job_seen_peak_bytes(job), curve_peak_bytes(&job->recorded));
    const struct siblings *siblings = siblings_of(&forecaster->siblings, job);
    float guess_bytes = max_f(guess_peak_bytes(forecaster->view, siblings, job),
                              guess_least_bytes(forecaster->view, siblings, job));
    return max_u64((uint64_t)guess_bytes, max_u64(job->held_bytes, siblings->peak_bytes));
}

uint32_t forecast_duration_ms(const struct forecaster *forecaster, const struct policy_job *job)
{
    const struct siblings *siblings = siblings_of(&forecaster->siblings, job);
    if (job->recorded.duration_ms)
        return job->recorded.duration_ms;
    if (!siblings->family)
        return forecaster->siblings.longest_ms;
    return siblings->furthest ? siblings->furthest->duration_ms : siblings->longest_ms;
}

/* How well an example explains what a job has shown, from 0 to 1. */
static float likeness(const struct curve *seen, const struct curve *example)
{
    /* The total starts at the example's peak, so that differences in a job's first moments, when
     * it holds little, hardly count. */
    float total = (float)curve_peak_bytes(example) + 1;
    float apart = 0;
    for (size_t i = 0; i < CURVE_BUCKETS && seen->duration_ms; i++) {
        float at_ms = ((float)i + 0.9F) * (float)seen->duration_ms / CURVE_BUCKETS;
        float own = curve_bytes_at(seen, at_ms);
        float other = curve_bytes_at(example, at_ms);
        total += max_f(own, other);
        apart += max_f(own, other) - min_f(own, other);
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

/* Adds a whole run, unless the job has already run for longer. */
static void add_finished(struct blend *blend, const struct curve *example, float weight)
{
    if (example->duration_ms <= blend->seen->duration_ms)
        return;
    weight *= likeness(blend->seen, example);
    blend->weight += weight;
    float end_ms = (float)example->duration_ms;
    for (size_t i = 0; i < FORECAST_MOMENTS && blend->progress_ms[i] < end_ms; i++)
        add_point(blend, i, weight, curve_bytes_at(example, blend->progress_ms[i]));
}

/* Adds the start of a run. After that the job holds a little more than the run last did, or the
 * guess if it has yet to reach it. The chance that it is still running halves as its age doubles.
 */
static void add_unfinished(struct blend *blend, const struct curve *example, float guess_bytes,
                           float weight)
{
    float known_ms = (float)example->duration_ms;
    float later_bytes = (float)example->peak_kib[CURVE_BUCKETS - 1] * KIB * UNSEEN_GROWTH;
    if ((float)curve_peak_bytes(example) <= guess_bytes)
        later_bytes = max_f(later_bytes, guess_bytes);
    blend->weight += weight;
    for (size_t i = 0; i < FORECAST_MOMENTS; i++) {
        float at_ms = blend->progress_ms[i];
        add_point(blend, i, weight,
                  at_ms < known_ms ? curve_bytes_at(example, at_ms)
                                   : later_bytes * (known_ms + 1) / (at_ms + 1));
    }
}

static void add_siblings(struct blend *blend, const struct siblings *siblings, float guess_bytes)
{
    if (siblings->family) {
        /* The curves that are kept stand for all the siblings that have finished. */
        float weight = max_f(1, (float)siblings->family->finished_count / FAMILY_CURVES);
        for (size_t i = 0; i < FAMILY_CURVES; i++)
            add_finished(blend, &siblings->family->curves[i], weight);
    }
    if (siblings->furthest) {
        /* A sibling of the job's own age has nothing to teach it. */
        float lead =
            max_f(0, 1 - (float)blend->seen->duration_ms / siblings->furthest->duration_ms);
        float weight =
            lead * (float)siblings->outlasting_count * likeness(blend->seen, siblings->furthest);
        add_unfinished(blend, siblings->furthest, siblings->family ? 0 : guess_bytes, weight);
    }
}

/* Samples are up to an interval old. */
static float progress_now_ms(const struct policy_job *job, uint64_t now_ms)
{
    float since_ms = (float)sub_u64(now_ms, max_u64(job->sampled_ms, job->started_ms));
    float speed = (float)min_u64(job->speed_permille, 1000) / 1000;
    return (float)job->observed.duration_ms + since_ms * speed;
}

static void forecast_restartable(const struct forecaster *forecaster, const struct policy_job *job,
                                 struct forecast *forecast)
{
    const struct policy_view *view = forecaster->view;
    const struct siblings *siblings = siblings_of(&forecaster->siblings, job);
    struct blend blend = {.seen = job_seen_curve(job)};
    float now_ms = job->state == JOB_WAITING ? 0 : progress_now_ms(job, view->now_ms);
    for (size_t i = 0; i < FORECAST_MOMENTS; i++)
        blend.progress_ms[i] = now_ms + forecast_moment_ms(forecaster, i);

    float guess_bytes = guess_peak_bytes(view, siblings, job);
    if (job->recorded.duration_ms)
        add_finished(&blend, &job->recorded, RECORD_WEIGHT);
    else
        add_siblings(&blend, siblings, guess_bytes);
    add_unfinished(&blend, blend.seen, guess_bytes, GUESS_WEIGHT);

    for (size_t i = 0; i < FORECAST_MOMENTS; i++) {
        float mean = blend.bytes[i] / blend.weight;
        /* As far as an evicted attempt came, there is no doubt. */
        if (blend.progress_ms[i] < (float)job->attempted.duration_ms)
            mean = curve_bytes_at(&job->attempted, blend.progress_ms[i]);
        else
            forecast->variance[i] = max_f(0, blend.squares[i] / blend.weight - mean * mean);
        forecast->bytes[i] = mean;
    }
    float least_bytes = max_f((float)job->held_bytes, guess_least_bytes(view, siblings, job));
    forecast->bytes[0] = max_f(forecast->bytes[0], least_bytes);
}

void forecast_job(const struct forecaster *forecaster, const struct policy_job *job,
                  struct forecast *forecast)
{
    *forecast = (struct forecast){0};
    if (job->flags & JOB_RESTARTABLE) {
        forecast_restartable(forecaster, job, forecast);
        return;
    }
    float bytes = (float)forecast_peak_bytes(forecaster, job) * UNRESTARTABLE_FACTOR;
    for (size_t i = 0; i < FORECAST_MOMENTS; i++)
        forecast->bytes[i] = bytes;
}

void forecast_add(struct forecast *sum, const struct forecast *forecast)
{
    for (size_t i = 0; i < FORECAST_MOMENTS; i++) {
        sum->bytes[i] += forecast->bytes[i];
        sum->variance[i] += forecast->variance[i];
    }
}

/* What the jobs are forecast to gain in the SUSTAINED_MS before a moment. */
static float gain_bytes(const struct forecaster *forecaster, const struct forecast *load,
                        const struct forecast *job, size_t moment)
{
    size_t earlier = moment;
    float ms = 0;
    while (earlier > 0 && ms < SUSTAINED_MS)
        ms = forecast_moment_ms(forecaster, moment) - forecast_moment_ms(forecaster, --earlier);
    float bytes = max_f(0, load->bytes[moment] - load->bytes[earlier]) +
                  max_f(0, job->bytes[moment] - job->bytes[earlier]);
    return bytes * SUSTAINED_MS / max_f(ms, SUSTAINED_MS);
}

bool forecast_fits(const struct forecaster *forecaster, const struct forecast *load,
                   const struct forecast *job, const struct budget *budget)
{
    float usable = (float)budget_usable_bytes(budget);
    for (size_t i = 0; i < FORECAST_MOMENTS; i++) {
        if (i > 0 && job->bytes[i] < usable * NEGLIGIBLE_SHARE)
            continue;
        float margin =
            budget->has_restarts ? gain_bytes(forecaster, load, job, i) * GAIN_FACTOR : 0;
        float spare = usable - load->bytes[i] - job->bytes[i] -
                      max_f(0, margin - (float)budget->reserve_bytes);
        if (spare < 0 ||
            spare * spare < DEVIATIONS * DEVIATIONS * (load->variance[i] + job->variance[i]))
            return false;
    }
    return true;
}
