#include "ctl/estimate/model.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"
#include "ctl/builds/changes.h"
#include "ctl/estimate/order.h"
#include "ctl/estimate/stages.h"

/* ninja runs this many jobs more than there are CPUs, and people give make one more. */
#define MAX_SLOTS_OVER_CPUS 2
/* work_ms comes from samples, which miss the last moments of a process that ends between two. So a
 * CPU time up to this many times as long is taken for the true length, and not for threads. */
#define MAX_CPU_OVER_WORK 1.34
/* Bounds on what a damaged journal may claim. */
#define MAX_CPUS 1000000
#define MAX_WORK_MS (UINT32_MAX / 64)
#define MAX_JOB_CPUS 1000
#define MAX_OTHER_BYTES (UINT64_C(1) << 48)

/* The measured ones are in docs/benchmarks.md: three times as long in half of the memory. */
double model_spill_slowdown(uint64_t peak_bytes, uint64_t room_bytes)
{
    return 1 + 2 * (double)sub_u64(peak_bytes, room_bytes) / (double)max_u64(room_bytes, 1);
}

uint32_t model_slots(const struct model *model, uint64_t cpus)
{
    uint64_t slots = model->slots;
    if (slots < model->cpus || slots == 1)
        slots = min_u64(slots, cpus);
    else if (slots <= model->cpus + MAX_SLOTS_OVER_CPUS)
        slots = cpus + slots - model->cpus;
    else
        slots = slots * cpus / model->cpus;
    return (uint32_t)min_u64(slots, POLICY_MAX_JOBS);
}

/* The median of what was in use whenever a job found the gate empty. */
static uint64_t find_other_bytes(const struct listed_job *entries, size_t count)
{
    AUTO_FREE uint64_t *readings = must(calloc(count + 1, sizeof *readings));
    size_t reading_count = 0;
    uint64_t empty_ms = 0;
    for (size_t i = 0; i < count; i++) {
        const struct build_job *job = entries[i].job;
        if (job == entries[i].first && job->arrived_ms >= empty_ms && job->used_bytes != UNKNOWN)
            readings[reading_count++] = job->used_bytes;
        empty_ms = max_u64(empty_ms, job->left_ms);
    }
    return order_nth(readings, reading_count, reading_count / 2);
}

/* The most jobs that ever ran at once. */
static uint64_t count_running(const struct build *build)
{
    AUTO_FREE struct change *changes = must(calloc(2 * build->attempt_count + 1, sizeof *changes));
    for (size_t i = 0; i < build->attempt_count; i++) {
        changes[2 * i] = (struct change){build->attempts[i].start_ms, 1};
        changes[2 * i + 1] = (struct change){build->attempts[i].end_ms, -1};
    }
    return max_u64(changes_sort(changes, 2 * build->attempt_count), 1);
}

static struct replay_job describe_job(const struct build_job *job, const struct model *model,
                                      uint64_t limit_bytes)
{
    struct curve curve = job->curve;
    double work_ms = (double)min_u64(known_or(job->work_ms, job->run_ms), MAX_WORK_MS);
    double cpu_ms = job->cpu_ms == UNKNOWN ? work_ms : (double)job->cpu_ms;
    if (cpu_ms > work_ms && cpu_ms <= work_ms * MAX_CPU_OVER_WORK && cpu_ms <= (double)job->run_ms)
        work_ms = cpu_ms;
    if (job->spill_bytes)
        work_ms /= model_spill_slowdown(curve_peak_bytes(&curve),
                                        sub_u64(limit_bytes, model->other_bytes));
    curve.duration_ms = (uint32_t)max_u64((uint64_t)work_ms, 1);
    /* The CPU time of a spilled job includes its paging. */
    double most_cpus = job->spill_bytes ? 1 : MAX_JOB_CPUS;
    double cpus = cpu_ms / curve.duration_ms;
    return (struct replay_job){
        .flags = (job->is_restartable ? JOB_RESTARTABLE : 0) | stages_policy_flag(job),
        .work_ms = curve.duration_ms,
        .cpu_permille = (uint32_t)(1000 * (cpus < most_cpus ? cpus : most_cpus)),
        .curve = curve,
    };
}

static bool has_run_to_end(const struct build_job *job)
{
    return job->outcome == OUTCOME_OK || job->outcome == OUTCOME_FAILED ||
           job->outcome == OUTCOME_UNKNOWN || job->outcome == OUTCOME_UNGUARDED;
}

void model_make(const struct build *build, struct model *model)
{
    size_t count = build->job_count;
    AUTO_FREE struct listed_job *entries = stages_list_jobs(build);
    bool lacks_cpus = !known_or(build->cpus, 0);
    *model = (struct model){
        .jobs = must(calloc(count + 1, sizeof *model->jobs)),
        .job_count = count,
        .cpus = (uint32_t)min_u64(lacks_cpus ? count_running(build) : build->cpus, MAX_CPUS),
        .other_bytes =
            min_u64(find_other_bytes(entries, count), min_u64(build->limit_bytes, MAX_OTHER_BYTES)),
        .lacks_cpus = lacks_cpus,
    };
    uint64_t first_ms = count ? entries[0].job->arrived_ms : build->end_ms, last_ms = first_ms;
    for (size_t i = 0; i < count; i++) {
        const struct build_job *job = entries[i].job;
        model->jobs[i] = describe_job(job, model, build->limit_bytes);
        model->jobs[i].is_stage = job != entries[i].first;
        model->command_count += !model->jobs[i].is_stage;
        model->jobs[i].branch = entries[i].branch;
        last_ms = max_u64(last_ms, job->left_ms);
        model->peak_bytes = max_u64(model->peak_bytes, curve_peak_bytes(&job->curve));
        model->lacks_ends |= !has_run_to_end(job);
    }
    model->outside_ms = (first_ms - build->start_ms) + sub_u64(build->end_ms, last_ms);
    model->slots = order_infer(model->jobs, entries, count);
}
