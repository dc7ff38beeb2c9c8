#include "policy/guess.h"

#include "base/number.h"

/* As shares of --job-memory. At its default they are 4 GiB, which a template-heavy CUDA kernel
 * needs; 768 MiB, which most C++ files stay under; and 192 MiB for C. */
#define HEAVY_SHARE 0.667F
#define USUAL_SHARE 0.125F
#define LIGHT_SHARE 0.03125F

/* Generated and amalgamated sources of many megabytes cost in proportion to their size. The guess
 * is at least this many times the source, up to --job-memory. */
#define BYTES_PER_SOURCE_BYTE 64.0F

/* --job-memory may be far above the limit. The guess is cut to this share of the limit, so that
 * three jobs can be tried at once even then. Eviction can undo that. */
#define LIMIT_SHARE 0.24F

/* For a task that cannot be restarted: one fits beside small ones, but two do not fit together. */
#define TASK_LIMIT_SHARE 0.5F

/* A job counts as at least this share of --job-memory (64 MiB), or of a limit that is very small.
 * Otherwise a run of tiny files would let any number of heavy ones start at once. */
#define LEAST_SHARE 0.0104F
#define LEAST_LIMIT_SHARE 0.125F

/* A task is at rest once it has not grown for this long, which is one sample. Tasks at rest hold
 * nobody back while together they have no more than this share of the limit. */
#define TASK_REST_MS 10
#define RESTING_LIMIT_SHARE 0.0625F

/* A task is like its finished siblings once it has run this long, and while it is within this
 * factor of their size and length. */
#define TASK_SETTLE_MS 50
#define TASK_LIKENESS_FACTOR 2

/* The guess for a new task has halved when this many siblings have finished. It falls slowly, since
 * a suite may hold a few large tests among many small ones. */
#define TASK_TRUSTED_SIBLINGS 16

static float limit_bytes(const struct policy_view *view, const struct policy_job *job)
{
    return (float)min_u64(view->limit_bytes, job->cap_bytes);
}

/* What the job's language, architectures and size suggest. */
static float bytes_by_command(const struct policy_job *job)
{
    float share = job->flags & JOB_HEAVY_KIND   ? HEAVY_SHARE
                  : job->flags & JOB_LIGHT_KIND ? LIGHT_SHARE
                                                : USUAL_SHARE;
    /* A source's stages share its guess, so that a first build tries as many sources at once for
     * eight architectures as it would for one. */
    if (job->flags & JOB_HEAVY_KIND)
        share = max_f(share / (float)max_u64(job->architecture_count, 1), USUAL_SHARE);
    float job_memory = (float)job->job_memory_bytes;
    float by_size = min_f((float)job->source_bytes * BYTES_PER_SOURCE_BYTE, job_memory);
    float bytes = max_f(job_memory * share, by_size) * (float)max_u64(job->parallel_count, 1);
    return min_f(bytes, (float)(UNKNOWN / 2));
}

/* Most tasks are far smaller than a compile, and would run one by one if the whole guess stayed. It
 * is dropped for a task that is small and at rest, or runs as its finished siblings did. */
static float task_share(const struct policy_view *view, const struct siblings *siblings,
                        const struct policy_job *job)
{
    float small_bytes = limit_bytes(view, job) * RESTING_LIMIT_SHARE / (float)view->job_count;
    if (job_steady_progress_ms(job) >= TASK_REST_MS && (float)job->held_bytes <= small_bytes)
        return 0;
    uint32_t age_ms = job->observed.duration_ms;
    if (!siblings->family ||
        job->held_bytes / TASK_LIKENESS_FACTOR > siblings->finished_peak_bytes ||
        age_ms / TASK_LIKENESS_FACTOR > siblings->longest_ms)
        return 1;
    if (age_ms >= TASK_SETTLE_MS)
        return 0;
    float trust = (float)siblings->finished_count / TASK_TRUSTED_SIBLINGS;
    return 1 / (1 + trust * trust);
}

float guess_least_bytes(const struct policy_view *view, const struct siblings *siblings,
                        const struct policy_job *job)
{
    if (job->recorded.duration_ms ||
        (job_is_unknown_task(job) && task_share(view, siblings, job) == 0))
        return 0;
    return min_f((float)job->job_memory_bytes * LEAST_SHARE,
                 limit_bytes(view, job) * LEAST_LIMIT_SHARE);
}

float guess_peak_bytes(const struct policy_view *view, const struct siblings *siblings,
                       const struct policy_job *job)
{
    float bytes = bytes_by_command(job);
    if (job_is_unknown_task(job))
        return min_f(bytes * task_share(view, siblings, job),
                     limit_bytes(view, job) * TASK_LIMIT_SHARE);
    if (!(job->flags & JOB_RESTARTABLE))
        return bytes;
    /* Eviction can mend a guess that is too low, so each small sibling that finishes lowers it. */
    bytes = min_f(bytes, limit_bytes(view, job) * LIMIT_SHARE);
    float count = (float)siblings->finished_count;
    return min_f(bytes, (bytes + count * (float)siblings->finished_peak_bytes) / (1 + count));
}
