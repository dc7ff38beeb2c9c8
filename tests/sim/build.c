#include "build.h"

#include "../unit/rng.h"
#include "base/number.h"
#include "base/size.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As measured on real supervisors and compilers. */
#define SUPERVISOR_BYTES (400 * KIB)
#define DRIVER_BYTES (600 * KIB)
#define SPAWN_MS 3
#define FAULT_BYTES_PER_MS (1 * MIB)
#define EXIT_BYTES_PER_MS (8 * MIB)
#define FIRST_SAMPLE_MS 20

/* The truth about a job, of which the policy sees only samples. */
struct process {
    size_t unit;
    double progress_ms; /* below 0 while it is being spawned */
    uint64_t held_bytes;
    uint64_t killed_ms; /* when the signal arrives, if it is dying */
    uint64_t sample_due_ms;
    uint32_t passes;
    struct recorder recorder;
};

struct run {
    const struct build *build;
    struct knowledge *knowledge;
    struct outcome outcome;
    struct policy_state state;
    struct rng rng;
    uint64_t now_ms;
    uint64_t decision_due_ms;
    uint32_t interval_ms;
    double speed;
    double wasted_ms;
    size_t next_unit;
    size_t count;
    struct policy_job jobs[BUILD_MAX_UNITS];
    struct process processes[BUILD_MAX_UNITS];
};

static uint64_t unit_ms(const struct build *build, size_t unit)
{
    return (uint64_t)build->units[unit].step_count * build->step_ms;
}

static uint64_t work_ms(const struct build *build)
{
    uint64_t total_ms = 0;
    for (size_t unit = 0; unit < build->unit_count; unit++)
        total_ms += unit_ms(build, unit);
    return total_ms;
}

static uint64_t jobs_bytes(const struct run *run)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < run->count; i++)
        bytes += run->processes[i].held_bytes;
    return bytes;
}

static uint64_t used_bytes(const struct run *run)
{
    const struct build *build = run->build;
    uint64_t intruded = sub_u64(run->now_ms, build->intruder_ms) * FAULT_BYTES_PER_MS;
    uint64_t bytes = build->tool_bytes + min_u64(intruded, build->intruder_bytes) + jobs_bytes(run);
    for (size_t i = 0; i < run->count; i++)
        bytes += SUPERVISOR_BYTES + (run->jobs[i].state == JOB_WAITING ? 0 : DRIVER_BYTES);
    return bytes;
}

static void trace(const struct run *run, size_t index, const char *event)
{
    const struct process *process = &run->processes[index];
    if (run->build->trace)
        printf("%8" PRIu64 " ms %-6s unit %3zu, family %u, %6.0f of %6" PRIu64 " ms, %5" PRIu64
               " MiB; in use %" PRIu64 " MiB\n",
               run->now_ms, event, process->unit, run->build->units[process->unit].family,
               process->progress_ms, unit_ms(run->build, process->unit), process->held_bytes / MIB,
               used_bytes(run) / MIB);
}

static uint64_t lag_ms(struct run *run)
{
    /* Mostly short, now and then the longest. */
    double share = (double)rng_below(&run->rng, 1000) / 1000;
    return (uint64_t)(share * share * share * (run->build->lag_ms + 1));
}

static void start(struct run *run, size_t index)
{
    trace(run, index, "start");
    run->jobs[index].state = JOB_RUNNING;
    run->jobs[index].started_ms = run->now_ms;
    run->processes[index].progress_ms = -SPAWN_MS;
    run->processes[index].sample_due_ms = run->now_ms + FIRST_SAMPLE_MS;
}

static uint64_t compiler_key(const struct unit *unit)
{
    return unit->flags & JOB_HEAVY_KIND ? 2 : 1;
}

static void launch(struct run *run)
{
    const struct build *build = run->build;
    size_t unit = run->next_unit++;
    size_t index = run->count++;
    run->processes[index] = (struct process){.unit = unit};
    run->jobs[index] = (struct policy_job){
        .state = JOB_WAITING,
        .flags = build->units[unit].flags,
        .ticket = unit + 1,
        .family_key = build->units[unit].family + 1,
        .compiler_key = compiler_key(&build->units[unit]),
        .source_bytes = build->units[unit].source_bytes,
        .job_memory_bytes = build->job_memory_bytes,
        .reserve_bytes = min_u64(build->limit_bytes, build->cap_bytes) / 20,
        .cap_bytes = build->cap_bytes,
        .arrived_ms = run->now_ms,
    };
    run->decision_due_ms = run->now_ms;
    if (run->knowledge)
        run->jobs[index].recorded = run->knowledge->recorded[unit];
    else
        start(run, index);
}

static void sample(struct run *run, size_t index)
{
    struct policy_job *job = &run->jobs[index];
    struct process *process = &run->processes[index];
    recorder_add(&process->recorder, (uint64_t)(process->progress_ms + SPAWN_MS),
                 process->held_bytes);
    job->observed = recorder_curve(&process->recorder);
    job->held_bytes = process->held_bytes;
    job->sampled_ms = run->now_ms;
    job->speed_permille = (uint32_t)(run->speed * 1000);
    job->cpu_permille = (uint32_t)(run->speed * run->build->cpu_permille);
    job->process_count = 3;
    uint64_t young_ms = (run->now_ms - job->started_ms) / 4;
    process->sample_due_ms =
        run->now_ms + min_u64(max_u64(young_ms, FIRST_SAMPLE_MS), run->interval_ms) + lag_ms(run);
}

static void finish(struct run *run, size_t index)
{
    struct policy_job *job = &run->jobs[index];
    struct process *process = &run->processes[index];
    trace(run, index, "end");
    if (run->knowledge) {
        sample(run, index);
        struct family *family = &run->knowledge->families[job->family_key - 1];
        family->key = job->family_key;
        family->compiler_key = job->compiler_key;
        family_learn(family, &job->observed, job->source_bytes);
        run->knowledge->recorded[process->unit] = job->observed;
    }
    run->outcome.most_restarts = (uint32_t)max_u64(run->outcome.most_restarts, job->restart_count);
    run->outcome.most_passes = (uint32_t)max_u64(run->outcome.most_passes, process->passes);
    for (size_t i = 0; i < index; i++)
        run->processes[i].passes += run->jobs[i].state == JOB_WAITING;
    size_t later = --run->count - index;
    memmove(job, job + 1, later * sizeof *job);
    memmove(process, process + 1, later * sizeof *process);
    run->decision_due_ms = run->now_ms;
}

static void requeue(struct run *run, size_t index)
{
    struct policy_job *job = &run->jobs[index];
    struct process *process = &run->processes[index];
    run->wasted_ms += process->progress_ms + SPAWN_MS;
    *process = (struct process){.unit = process->unit, .passes = process->passes};
    if (job->observed.duration_ms > job->attempted.duration_ms)
        job->attempted = job->observed;
    job->state = JOB_WAITING;
    job->restart_count++;
    job->observed = (struct curve){0};
    job->started_ms = job->sampled_ms = job->held_bytes = 0;
    job->speed_permille = job->cpu_permille = job->process_count = 0;
    run->decision_due_ms = run->now_ms;
}

static uint64_t wanted_bytes(const struct run *run, const struct process *process)
{
    const struct unit *unit = &run->build->units[process->unit];
    if (process->progress_ms < 0)
        return 0;
    size_t step = (size_t)(process->progress_ms / run->build->step_ms);
    return unit->step_kib[min_u64(step, unit->step_count - 1)] * KIB;
}

static bool is_working(const struct run *run, size_t index)
{
    uint32_t state = run->jobs[index].state;
    return state == JOB_RUNNING ||
           (state == JOB_DYING && run->now_ms < run->processes[index].killed_ms);
}

static void advance(struct run *run)
{
    const struct build *build = run->build;
    double wanted_cpus = 0;
    for (size_t i = 0; i < run->count; i++)
        wanted_cpus += is_working(run, i) ? build->cpu_permille / 1000.0 : 0;
    run->speed = wanted_cpus > build->cpus ? build->cpus / wanted_cpus : 1;
    run->now_ms += build->tick_ms;

    /* Page faults need a CPU too, which bounds how fast the jobs can grow together. */
    uint64_t cpu_bytes = build->tick_ms * FAULT_BYTES_PER_MS;
    uint64_t faults_left_bytes = build->cpus * cpu_bytes;
    for (size_t i = run->count; i-- > 0;) {
        struct process *process = &run->processes[i];
        if (is_working(run, i)) {
            process->progress_ms += run->speed * build->tick_ms;
            uint64_t wanted = wanted_bytes(run, process);
            uint64_t grown = min_u64(sub_u64(wanted, process->held_bytes),
                                     min_u64(cpu_bytes, faults_left_bytes));
            faults_left_bytes -= grown;
            process->held_bytes = min_u64(wanted, process->held_bytes + grown);
            if (process->progress_ms >= (double)unit_ms(build, process->unit))
                finish(run, i);
        } else if (run->jobs[i].state == JOB_DYING) {
            process->held_bytes = sub_u64(process->held_bytes, build->tick_ms * EXIT_BYTES_PER_MS);
            if (process->held_bytes == 0)
                requeue(run, i);
        }
    }
}

/* The kernel kills the largest job. Returns whether the build survives that. */
static bool kill_largest(struct run *run)
{
    size_t victim = 0;
    for (size_t i = 0; i < run->count; i++)
        if (run->processes[i].held_bytes > run->processes[victim].held_bytes)
            victim = i;
    trace(run, victim, "OOM");
    run->outcome.kernel_kills++;
    struct policy_job *job = &run->jobs[victim];
    if (!run->knowledge || (job->flags & (JOB_RESTARTABLE | JOB_ALONE)) != JOB_RESTARTABLE)
        return false;
    job->flags |= job->restart_count ? JOB_ALONE : 0;
    requeue(run, victim);
    return true;
}

static void decide(struct run *run)
{
    const struct build *build = run->build;
    struct policy_view view = {
        .now_ms = run->now_ms,
        .limit_bytes = build->limit_bytes,
        .headroom_bytes = sub_u64(build->limit_bytes, used_bytes(run)),
        .free_pids = UNKNOWN,
        .cpus = build->stated_cpus,
        .hardware_cpus = build->cpus,
        .jobs = run->jobs,
        .job_count = run->count,
        .families = run->knowledge->families,
        .family_count = BUILD_MAX_FAMILIES,
    };
    struct policy_verdict verdicts[BUILD_MAX_UNITS];
    run->interval_ms = policy_decide(&view, &run->state, verdicts);
    run->decision_due_ms = run->now_ms + run->interval_ms + lag_ms(run);
    run->outcome.decision_count++;
    for (size_t i = 0; i < run->count; i++) {
        struct process *process = &run->processes[i];
        process->sample_due_ms =
            min_u64(process->sample_due_ms, run->now_ms + 2 * run->interval_ms);
        if (verdicts[i].order == ORDER_START) {
            run->outcome.waited_count +=
                run->jobs[i].restart_count == 0 && run->jobs[i].arrived_ms < run->now_ms;
            start(run, i);
        } else if (verdicts[i].order == ORDER_EVICT) {
            trace(run, i, "evict");
            run->jobs[i].state = JOB_DYING;
            process->killed_ms = run->now_ms + 2 + lag_ms(run);
        }
    }
}

static void supervise(struct run *run)
{
    for (size_t i = 0; i < run->count; i++)
        if (run->jobs[i].state == JOB_RUNNING && run->now_ms >= run->processes[i].sample_due_ms)
            sample(run, i);
    if (run->now_ms >= run->decision_due_ms)
        decide(run);
}

static bool run_to_end(struct run *run)
{
    const struct build *build = run->build;
    uint64_t deadline_ms = 10 * work_ms(build) + 60000;
    while (run->count || run->next_unit < build->unit_count) {
        /* A build tool starts its jobs one after another. */
        if (run->count < build->parallelism && run->next_unit < build->unit_count)
            launch(run);
        if (run->knowledge)
            supervise(run);
        advance(run);
        run->outcome.peak_bytes = max_u64(run->outcome.peak_bytes, jobs_bytes(run));
        if (run->now_ms > deadline_ms ||
            (used_bytes(run) > build->limit_bytes && !kill_largest(run)))
            return false;
    }
    return true;
}

struct outcome build_run(const struct build *build, struct knowledge *knowledge)
{
    struct run *run = calloc(1, sizeof *run);
    if (!run)
        abort();
    run->build = build;
    run->knowledge = knowledge;
    run->rng = rng_seeded(build->seed);
    bool finished = run_to_end(run);
    struct outcome outcome = run->outcome;
    outcome.finished = finished;
    outcome.wall_ms = run->now_ms;
    outcome.repeated = run->wasted_ms / (double)work_ms(build);
    free(run);
    return outcome;
}

uint64_t build_best_fixed_ms(struct build *build, uint32_t *best_parallelism)
{
    uint32_t parallelism = build->parallelism;
    uint64_t best_ms = UNKNOWN;
    for (build->parallelism = 1; build->parallelism <= parallelism; build->parallelism++) {
        struct outcome outcome = build_run(build, NULL);
        if (!outcome.finished || outcome.peak_bytes > build->cap_bytes)
            break;
        if (outcome.wall_ms < best_ms) {
            best_ms = outcome.wall_ms;
            *best_parallelism = build->parallelism;
        }
    }
    build->parallelism = parallelism;
    return best_ms;
}

uint64_t build_lower_bound_ms(const struct build *build)
{
    uint64_t longest_ms = 0;
    uint64_t kib_ms = 0;
    for (size_t unit = 0; unit < build->unit_count; unit++) {
        longest_ms = max_u64(longest_ms, unit_ms(build, unit));
        for (size_t step = 0; step < build->units[unit].step_count; step++)
            kib_ms += (uint64_t)build->units[unit].step_kib[step] * build->step_ms;
    }
    uint64_t memory_ms = kib_ms / (min_u64(build->limit_bytes, build->cap_bytes) / KIB);
    uint64_t cpu_ms = work_ms(build) * build->cpu_permille / 1000 / build->cpus;
    return max_u64(longest_ms, max_u64(memory_ms, cpu_ms));
}
