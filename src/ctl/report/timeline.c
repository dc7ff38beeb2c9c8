#include "ctl/report/timeline.h"

#include "base/cleanup.h"
#include "base/number.h"

enum {
    MOMENTS_PER_COLUMN = 32,
    MOMENT_TOTAL = TIMELINE_COLUMNS * MOMENTS_PER_COLUMN,
};

/* fill_moments first enters only the changes, so that a long job costs no more than a short one,
 * and then turns them into running sums. */
struct moment {
    int64_t held_kib;
    int64_t waiting_count;
    int64_t cpu_permille;
};

static size_t moment_at(const struct build *build, double offset_ms)
{
    double place = offset_ms * MOMENT_TOTAL / (double)max_u64(build->end_ms - build->start_ms, 1);
    return place < MOMENT_TOTAL ? (size_t)(place + 0.5) : MOMENT_TOTAL;
}

/* The first moment of a bucket; that of bucket CURVE_BUCKETS is the first after the attempt. */
static size_t bucket_moment(const struct build *build, const struct attempt *attempt, size_t bucket)
{
    double length_ms = (double)(attempt->end_ms - attempt->start_ms);
    return moment_at(build, (double)sub_u64(attempt->start_ms, build->start_ms) +
                                length_ms * (double)bucket / CURVE_BUCKETS);
}

/* Only a job's last attempt has a CPU time, so the earlier ones are taken to be as busy. */
static int64_t cpu_permille(const struct build_job *job)
{
    return (int64_t)min_u64(mul_u64(known_or(job->cpu_ms, 0), 1000) / max_u64(job->run_ms, 1),
                            UINT32_MAX);
}

/* A job waits whenever it is in the gate and no attempt of it runs. */
static void fill_moments(const struct build *build, struct moment *moments)
{
    for (size_t i = 0; i < build->job_count; i++) {
        const struct build_job *job = &build->jobs[i];
        moments[moment_at(build, (double)(job->arrived_ms - build->start_ms))].waiting_count++;
        moments[moment_at(build, (double)(job->left_ms - build->start_ms))].waiting_count--;
    }
    for (size_t i = 0; i < build->attempt_count; i++) {
        const struct attempt *attempt = &build->attempts[i];
        size_t from = bucket_moment(build, attempt, 0);
        moments[from].waiting_count--;
        moments[from].cpu_permille += cpu_permille(&build->jobs[attempt->job]);
        for (size_t bucket = 0; bucket < CURVE_BUCKETS; bucket++) {
            moments[from].held_kib += attempt->peak_kib[bucket];
            from = bucket_moment(build, attempt, bucket + 1);
            moments[from].held_kib -= attempt->peak_kib[bucket];
        }
        moments[from].waiting_count++;
        moments[from].cpu_permille -= cpu_permille(&build->jobs[attempt->job]);
    }
    for (size_t i = 1; i < MOMENT_TOTAL; i++) {
        moments[i].held_kib += moments[i - 1].held_kib;
        moments[i].waiting_count += moments[i - 1].waiting_count;
        moments[i].cpu_permille += moments[i - 1].cpu_permille;
    }
}

static size_t fullest_moment(const struct moment *moments, size_t column)
{
    size_t first = column * MOMENTS_PER_COLUMN, fullest = first;
    for (size_t i = first; i < first + MOMENTS_PER_COLUMN; i++) {
        if (moments[i].held_kib > moments[fullest].held_kib)
            fullest = i;
    }
    return fullest;
}

static void add_to_layer(const struct build *build, const struct attempt *attempt, size_t layer,
                         const size_t *chosen, struct timeline_column *columns)
{
    for (size_t bucket = 0; bucket < CURVE_BUCKETS; bucket++) {
        size_t from = bucket_moment(build, attempt, bucket);
        size_t to = bucket_moment(build, attempt, bucket + 1);
        for (size_t i = from / MOMENTS_PER_COLUMN; i < TIMELINE_COLUMNS && chosen[i] < to; i++) {
            if (chosen[i] >= from)
                columns[i].heaviest_kib[layer] += attempt->peak_kib[bucket];
        }
    }
}

struct timeline_column *timeline_make(const struct summary *summary)
{
    const struct build *build = summary->build;
    AUTO_FREE struct moment *moments = must(calloc(MOMENT_TOTAL + 1, sizeof *moments));
    fill_moments(build, moments);

    struct timeline_column *columns = must(calloc(TIMELINE_COLUMNS, sizeof *columns));
    size_t chosen[TIMELINE_COLUMNS];
    for (size_t i = 0; i < TIMELINE_COLUMNS; i++) {
        chosen[i] = fullest_moment(moments, i);
        const struct moment *moment = &moments[chosen[i]];
        columns[i].total_kib = (uint64_t)moment->held_kib;
        columns[i].waiting_count = moment->waiting_count > 0 ? (uint64_t)moment->waiting_count : 0;
        for (size_t k = 0; k < MOMENTS_PER_COLUMN; k++)
            columns[i].cpu_permille += (uint64_t)moments[i * MOMENTS_PER_COLUMN + k].cpu_permille;
        columns[i].cpu_permille /= MOMENTS_PER_COLUMN;
    }
    for (size_t i = 0; i < build->attempt_count; i++) {
        const struct attempt *attempt = &build->attempts[i];
        size_t last_column = bucket_moment(build, attempt, CURVE_BUCKETS) / MOMENTS_PER_COLUMN;
        columns[min_u64(last_column, TIMELINE_COLUMNS - 1)].has_restart |= attempt->was_cut_short;
        for (size_t layer = 0; layer < summary->heaviest.shown_count; layer++) {
            if (summary->heaviest.shown[layer] == &build->jobs[attempt->job])
                add_to_layer(build, attempt, layer, chosen, columns);
        }
    }
    return columns;
}
