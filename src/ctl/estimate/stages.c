#include "ctl/estimate/stages.h"

#include "base/number.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Three for each architecture, with room to spare. It bounds the work on a damaged journal. */
#define MAX_STAGES 96
/* nvcc preprocesses for the host while it does so for the architectures. */
#define HOST_PREPROCESSOR_BRANCH UINT32_MAX

static int compare_arrivals(const struct build_job *a, const struct build_job *b)
{
    if (a->arrived_ms != b->arrived_ms)
        return a->arrived_ms < b->arrived_ms ? -1 : 1;
    return (a > b) - (a < b);
}

static int by_source(const void *a, const void *b)
{
    const struct build_job *one = ((const struct listed_job *)a)->job;
    const struct build_job *other = ((const struct listed_job *)b)->job;
    int order =
        one->stage && other->stage ? strcmp(one->file, other->file) : !one->stage - !other->stage;
    return order ? order : compare_arrivals(one, other);
}

static int by_command(const void *a, const void *b)
{
    const struct listed_job *one = a, *other = b;
    return one->first == other->first ? compare_arrivals(one->job, other->job)
                                      : compare_arrivals(one->first, other->first);
}

static bool preprocesses(const char *stage)
{
    return strstr(stage, " -E") != NULL;
}

uint32_t stages_policy_flag(const struct build_job *job)
{
    if (!job->stage)
        return 0;
    return preprocesses(job->stage) ? JOB_FIRST_STAGE : JOB_LATER_STAGE;
}

/* "cicc compute_90" and "ptxas sm_90a" are both on branch 90. */
static uint32_t find_branch(const char *stage)
{
    const char *architecture = strrchr(stage, ' '), *number = strrchr(stage, '_');
    if (architecture && number > architecture)
        return (uint32_t)strtoul(number + 1, NULL, 10);
    return preprocesses(stage) ? HOST_PREPROCESSOR_BRANCH : 0;
}

/* The journal does not say which run of nvcc a stage belongs to. One run ends with the host
 * compiler, and repeats no stage but the preprocessor. */
static bool continues(const struct listed_job *first, const struct listed_job *next)
{
    const struct listed_job *last = next - 1;
    if (!next->job->stage || strcmp(first->job->file, next->job->file) != 0 ||
        next - first == MAX_STAGES || (!last->branch && strcmp(last->job->stage, "cudafe++") != 0))
        return false;
    for (; first < next && !preprocesses(next->job->stage); first++) {
        if (strcmp(first->job->stage, next->job->stage) == 0)
            return false;
    }
    return true;
}

/* Stages that never met, though there were CPUs for it, were given one thread. */
static void find_threads(struct listed_job *first, const struct listed_job *end, uint64_t cpus)
{
    bool has_threads = cpus == 1;
    for (const struct listed_job *stage = first + 1; stage < end; stage++)
        has_threads |= stage->job->arrived_ms < stage[-1].job->left_ms;
    for (; first < end && !has_threads; first++)
        first->branch = 0;
}

struct listed_job *stages_list_jobs(const struct build *build)
{
    size_t count = build->job_count;
    struct listed_job *list = must(calloc(count + 1, sizeof *list));
    for (size_t i = 0; i < count; i++) {
        const struct build_job *job = &build->jobs[i];
        list[i] = (struct listed_job){job, job, job->stage ? find_branch(job->stage) : 0};
    }
    qsort(list, count, sizeof *list, by_source);
    for (struct listed_job *first = list, *next; first < list + count && first->job->stage;
         first = next) {
        for (next = first + 1; next < list + count && continues(first, next); next++)
            next->first = first->job;
        find_threads(first, next, build->cpus);
    }
    qsort(list, count, sizeof *list, by_command);
    return list;
}
