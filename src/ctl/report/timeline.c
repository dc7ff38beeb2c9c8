#include "ctl/report/timeline.h"

#include "base/cleanup.h"
#include "base/number.h"

enum {
    MOMENTS_PER_COLUMN = 32,
    MOMENT_TOTAL = TIMELINE_COLUMNS * MOMENTS_PER_COLUMN,
};

static size_t moment_at(const struct build *build, uint64_t time_ms)
{
    double place = (double)sub_u64(time_ms, build->start_ms) * MOMENT_TOTAL /
                   (double)max_u64(build->end_ms - build->start_ms, 1);
    return place < MOMENT_TOTAL ? (size_t)(place + 0.5) : MOMENT_TOTAL;
}

/* What an attempt held once so many of its moments had passed. A job that grows reaches a bucket's
 * peak only at the bucket's end, so the peaks themselves would add up to more than was ever held.
 */
static uint64_t held_kib(const struct attempt *attempt, size_t passed_count, size_t moment_count)
{
    size_t bucket = (passed_count * CURVE_BUCKETS - 1) / moment_count;
    uint64_t peak_kib = attempt->peak_kib[bucket];
    uint64_t growth_kib = bucket ? sub_u64(peak_kib, attempt->peak_kib[bucket - 1])
                                 : min_u64(sub_u64(attempt->peak_kib[1], peak_kib), peak_kib);
    return peak_kib -
           growth_kib * ((bucket + 1) * moment_count - passed_count * CURVE_BUCKETS) / moment_count;
}

static void add_attempt(struct timeline_column *moments, const struct summary *summary,
                        const struct attempt *attempt)
{
    const struct build_job *job = &summary->build->jobs[attempt->job];
    size_t from = moment_at(summary->build, attempt->start_ms),
           to = moment_at(summary->build, attempt->end_ms);
    size_t rank = summary_rank(summary, job);
    /* Only a job's last attempt has a CPU time, so the earlier ones are taken to be as busy. */
    uint64_t cpu_permille =
        min_u64(mul_u64(known_or(job->cpu_ms, 0), 1000) / max_u64(job->run_ms, 1), UINT32_MAX);
    for (size_t i = from; i < to; i++) {
        uint64_t kib = held_kib(attempt, i + 1 - from, to - from);
        moments[i].total_kib += kib;
        if (rank < HEAVIEST_SHOWN)
            moments[i].heaviest_kib[rank] += kib;
        moments[i].waiting_count = sub_u64(moments[i].waiting_count, 1);
        moments[i].cpu_permille += cpu_permille;
    }
    moments[min_u64(to, MOMENT_TOTAL - 1)].has_restart |= attempt->was_cut_short;
}

static struct timeline_column join_moments(const struct timeline_column *moments)
{
    struct timeline_column column = moments[0];
    uint64_t cpu_permille = 0;
    bool has_restart = false;
    for (const struct timeline_column *at = moments; at < moments + MOMENTS_PER_COLUMN; at++) {
        if (at->total_kib > column.total_kib)
            column = *at;
        cpu_permille += at->cpu_permille;
        has_restart |= at->has_restart;
    }
    column.cpu_permille = cpu_permille / MOMENTS_PER_COLUMN;
    column.has_restart = has_restart;
    return column;
}

struct timeline_column *timeline_make(const struct summary *summary)
{
    const struct build *build = summary->build;
    AUTO_FREE struct timeline_column *moments = must(calloc(MOMENT_TOTAL, sizeof *moments));
    /* A job waits from its arrival to its end, except while one of its attempts runs. */
    for (size_t i = 0; i < build->job_count; i++) {
        size_t to = moment_at(build, build->jobs[i].left_ms);
        for (size_t at = moment_at(build, build->jobs[i].arrived_ms); at < to; at++)
            moments[at].waiting_count++;
    }
    for (size_t i = 0; i < build->attempt_count; i++)
        add_attempt(moments, summary, &build->attempts[i]);
    struct timeline_column *columns = must(calloc(TIMELINE_COLUMNS, sizeof *columns));
    for (size_t i = 0; i < TIMELINE_COLUMNS; i++)
        columns[i] = join_moments(&moments[i * MOMENTS_PER_COLUMN]);
    return columns;
}
