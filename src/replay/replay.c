#include "replay/replay.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"
#include "replay/tool.h"

#include <string.h>

/* As measured on real supervisors and compilers. */
#define SUPERVISOR_BYTES (600 * KIB) /* with its shell, and the kernel's memory for both */
#define DRIVER_BYTES (600 * KIB)
#define SPAWN_MS 3
#define GROWTH_BYTES_PER_MS (1 * MIB)
#define FREED_BYTES_PER_MS (8 * MIB)
#define SIGNAL_MS 2
#define FIRST_SAMPLE_MS 20

/* A decision costs in proportion to the jobs in the gate. So without a tick, one is made only when
 * this part of them have come or gone, or when this part of a job's length has passed. Either
 * delays a start by about a hundredth of that length. */
#define CHANGES_DIVISOR 16
#define LENGTH_DIVISOR 32

/* The truth about a job, of which the policy sees only samples. */
struct process {
    const struct replay_job *job;
    double progress_ms; /* below 0 while it is being spawned */
    double mean_bytes;
    double peak_bytes;
    uint64_t held_bytes;
    uint64_t killed_ms; /* when the signal arrives, if it is dying */
    uint64_t sample_due_ms;
    uint32_t passes;
    struct recorder recorder;
};

struct run {
    const struct replay *replay;
    const struct replay_machine *machine;
    struct replay_tool tool;
    struct replay_outcome outcome;
    struct policy_state state;
    uint64_t now_ms;
    uint64_t decision_due_ms;
    uint64_t last_ticket;
    uint32_t interval_ms;
    uint64_t changed_ms; /* when a job last came or went */
    size_t change_count; /* since the last decision */
    size_t family_count;
    double speed;
    bool is_crowded;
    double wasted_ms;
    size_t count; /* of the jobs in the gate, which are kept oldest first */
    struct policy_job jobs[POLICY_MAX_JOBS];
    struct process processes[POLICY_MAX_JOBS];
    struct policy_verdict verdicts[POLICY_MAX_JOBS];
};

static size_t place_of(const struct run *run, const struct process *process)
{
    return (size_t)(process->job - run->replay->jobs);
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
    const struct replay_hooks *hooks = run->replay->hooks;
    uint64_t bytes = run->machine->other_bytes + jobs_bytes(run) +
                     (hooks ? hooks->intruder_bytes(hooks->self, run->now_ms) : 0);
    for (size_t i = 0; i < run->count; i++)
        bytes += SUPERVISOR_BYTES + (run->jobs[i].state == JOB_WAITING ? 0 : DRIVER_BYTES);
    return bytes;
}

static void trace(const struct run *run, size_t index, const char *name)
{
    const struct replay_hooks *hooks = run->replay->hooks;
    const struct process *process = &run->processes[index];
    if (hooks && hooks->trace)
        hooks->trace(hooks->self, &(struct replay_event){name, place_of(run, process), run->now_ms,
                                                         process->progress_ms, process->held_bytes,
                                                         used_bytes(run)});
}

static uint64_t lag_ms(const struct run *run)
{
    const struct replay_hooks *hooks = run->replay->hooks;
    return hooks ? hooks->lag_ms(hooks->self) : 0;
}

static void note_change(struct run *run, const struct replay_job *job)
{
    bool may_wait = !run->machine->tick_ms && ++run->change_count <= run->count / CHANGES_DIVISOR;
    run->decision_due_ms =
        min_u64(run->decision_due_ms, run->now_ms + (may_wait ? job->work_ms / LENGTH_DIVISOR : 0));
    run->changed_ms = run->now_ms;
}

/* The lengths that count are those of the jobs that wait, unless nothing has changed for long. */
static uint64_t least_interval_ms(const struct run *run)
{
    uint64_t all_ms = 0, waiters_ms = 0, waiter_count = 0;
    for (size_t i = 0; i < run->count; i++) {
        bool waits = run->jobs[i].state == JOB_WAITING;
        all_ms += run->processes[i].job->work_ms;
        waiters_ms += waits ? run->processes[i].job->work_ms : 0;
        waiter_count += waits;
    }
    uint64_t length_ms = all_ms / max_u64(run->count, 1);
    if (waiter_count)
        length_ms =
            min_u64(length_ms, max_u64(waiters_ms / waiter_count, run->now_ms - run->changed_ms));
    return run->machine->tick_ms ? 0 : (uint64_t)((double)length_ms / run->speed) / LENGTH_DIVISOR;
}

static void start(struct run *run, size_t index)
{
    trace(run, index, "start");
    run->jobs[index].state = JOB_RUNNING;
    run->jobs[index].started_ms = run->now_ms;
    run->processes[index].progress_ms = run->machine->tick_ms ? -SPAWN_MS : 0;
    run->processes[index].sample_due_ms = run->now_ms + FIRST_SAMPLE_MS;
}

static double mean_bytes(const struct curve *curve)
{
    uint64_t kib = 0;
    for (size_t i = 0; i < CURVE_BUCKETS; i++)
        kib += curve->peak_kib[i];
    return (double)kib * KIB / CURVE_BUCKETS;
}

static void arrive(struct run *run, size_t place)
{
    const struct replay_job *job = &run->replay->jobs[place];
    size_t index = run->count++;
    run->processes[index] = (struct process){.job = job,
                                             .mean_bytes = mean_bytes(&job->curve),
                                             .peak_bytes = (double)curve_peak_bytes(&job->curve)};
    run->jobs[index] = (struct policy_job){
        .state = JOB_WAITING,
        .flags = job->flags,
        .ticket = ++run->last_ticket,
        .family_key = job->family + 1,
        .compiler_key = job->flags & JOB_HEAVY_KIND ? 2 : 1,
        .source_bytes = job->source_bytes,
        .architecture_count = job->architecture_count,
        .job_memory_bytes = run->machine->job_memory_bytes,
        .reserve_bytes = run->machine->reserve_bytes,
        .cap_bytes = run->machine->cap_bytes,
        .arrived_ms = run->now_ms,
    };
    run->family_count = max_u64(run->family_count, job->family + 1);
    note_change(run, job);
    if (run->replay->gate == REPLAY_GATED)
        run->jobs[index].recorded = run->replay->history->recorded[place];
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
    job->cpu_permille = (uint32_t)(run->speed * process->job->cpu_permille);
    job->process_count = 3;
    uint64_t young_ms = (run->now_ms - job->started_ms) / 4;
    process->sample_due_ms =
        run->now_ms + min_u64(max_u64(young_ms, FIRST_SAMPLE_MS), run->interval_ms) + lag_ms(run);
}

static void learn(struct run *run, size_t index)
{
    struct replay_history *history = run->replay->history;
    const struct policy_job *job = &run->jobs[index];
    sample(run, index);
    struct family *family = &history->families[job->family_key - 1];
    family->key = job->family_key;
    family->compiler_key = job->compiler_key;
    family_learn(family, &job->observed);
    history->recorded[place_of(run, &run->processes[index])] = job->observed;
}

static void finish(struct run *run, size_t index)
{
    struct policy_job *job = &run->jobs[index];
    struct process *process = &run->processes[index];
    trace(run, index, "end");
    replay_tool_end_job(&run->tool, place_of(run, process), run->now_ms);
    run->outcome.most_restarts = (uint32_t)max_u64(run->outcome.most_restarts, job->restart_count);
    run->outcome.most_passes = (uint32_t)max_u64(run->outcome.most_passes, process->passes);
    size_t later = --run->count - index;
    if (run->replay->gate == REPLAY_IDEAL) { /* the order does not matter, and all jobs run */
        *process = process[later];
        return;
    }
    if (run->replay->gate == REPLAY_GATED)
        learn(run, index);
    for (size_t i = 0; i < index; i++)
        run->processes[i].passes += run->jobs[i].state == JOB_WAITING;
    note_change(run, process->job);
    memmove(job, job + 1, later * sizeof *job);
    memmove(process, process + 1, later * sizeof *process);
}

static void requeue(struct run *run, size_t index)
{
    struct policy_job *job = &run->jobs[index];
    struct process *process = &run->processes[index];
    run->wasted_ms += process->progress_ms + SPAWN_MS;
    *process = (struct process){.job = process->job, .passes = process->passes};
    if (job->observed.duration_ms > job->attempted.duration_ms)
        job->attempted = job->observed;
    job->state = JOB_WAITING;
    job->restart_count++;
    job->observed = (struct curve){0};
    job->started_ms = job->sampled_ms = job->held_bytes = 0;
    job->speed_permille = job->cpu_permille = job->process_count = 0;
    note_change(run, process->job);
}

/* A curve holds the peak of each bucket. Where the next is lower, the job let go of its memory
 * somewhere in this one: at its start if it grew no further, and else in the middle on average. */
static uint64_t likely_bytes(const struct curve *curve, double progress_ms)
{
    const uint32_t *kib = curve->peak_kib;
    double bucket_ms = (double)curve->duration_ms / CURVE_BUCKETS;
    size_t bucket = (size_t)(progress_ms / bucket_ms);
    double past_ms = progress_ms - (double)bucket * bucket_ms;
    if (bucket + 1 >= CURVE_BUCKETS || kib[bucket + 1] >= kib[bucket])
        return (uint64_t)curve_bytes_at(curve, (float)progress_ms);
    if (past_ms >= bucket_ms / 2 || (bucket && kib[bucket - 1] == kib[bucket]))
        return kib[bucket + 1] * KIB;
    return (uint64_t)curve_bytes_at(curve, (float)(progress_ms + past_ms));
}

static uint64_t wanted_bytes(const struct process *process)
{
    const struct replay_job *job = process->job;
    if (process->progress_ms < 0)
        return 0;
    if (!job->step_count)
        return likely_bytes(&job->curve, process->progress_ms);
    size_t step = (size_t)(process->progress_ms * job->step_count / job->work_ms);
    return job->step_kib[min_u64(step, job->step_count - 1)] * KIB;
}

static bool is_working(const struct run *run, size_t index)
{
    uint32_t state = run->jobs[index].state;
    return state == JOB_RUNNING ||
           (state == JOB_DYING && run->now_ms < run->processes[index].killed_ms);
}

static double share_of(double available, double wanted)
{
    return wanted > available ? available / wanted : 1;
}

/* Sets the speed of all jobs, and returns the time until the next event, which is at least 1 ms. */
static uint64_t plan_step_ms(struct run *run)
{
    const struct replay_machine *machine = run->machine;
    double cpus = 0, bytes = 0, peaks_bytes = 0, least_left_ms = UINT32_MAX;
    for (size_t i = 0; i < run->count; i++) {
        const struct process *process = &run->processes[i];
        if (!is_working(run, i))
            continue;
        double left_ms = process->job->work_ms - process->progress_ms;
        least_left_ms = left_ms < least_left_ms ? left_ms : least_left_ms;
        cpus += process->job->cpu_permille / 1000.0;
        bytes += process->mean_bytes;
        peaks_bytes += process->peak_bytes;
    }
    run->speed = share_of(machine->cpus, cpus);
    if (run->replay->gate == REPLAY_IDEAL) {
        double room_bytes =
            (double)sub_u64(machine->limit_bytes, machine->other_bytes + machine->reserve_bytes);
        /* However short memory is, one job at a time can run. */
        double speed = share_of(room_bytes, bytes), one_at_a_time = share_of(1, (double)run->count);
        speed = speed < one_at_a_time ? one_at_a_time : speed;
        run->is_crowded = run->count > 1 && peaks_bytes > room_bytes;
        run->speed = speed < run->speed ? speed : run->speed;
    }
    if (machine->tick_ms)
        return machine->tick_ms;
    uint64_t due_ms = run->count < POLICY_MAX_JOBS ? replay_tool_due_ms(&run->tool) : UNKNOWN;
    if (run->replay->gate == REPLAY_GATED && run->count)
        due_ms = min_u64(due_ms, run->decision_due_ms);
    double step_ms = least_left_ms / run->speed + 0.999, most_ms = (double)(due_ms - run->now_ms);
    return max_u64(1, (uint64_t)(step_ms < most_ms ? step_ms : most_ms));
}

static void advance(struct run *run)
{
    uint64_t step_ms = plan_step_ms(run);
    run->now_ms += step_ms;
    run->outcome.crowded_ms += run->is_crowded ? step_ms : 0;

    /* Page faults need a CPU too, which bounds how fast the jobs can grow together. */
    uint64_t cpu_bytes = mul_u64(step_ms, GROWTH_BYTES_PER_MS);
    uint64_t faults_left_bytes = mul_u64(run->machine->cpus, cpu_bytes);
    for (size_t i = run->count; i-- > 0;) {
        struct process *process = &run->processes[i];
        if (is_working(run, i)) {
            process->progress_ms += run->speed * (double)step_ms;
            uint64_t wanted = run->replay->gate == REPLAY_IDEAL ? 0 : wanted_bytes(process);
            uint64_t grown = min_u64(sub_u64(wanted, process->held_bytes),
                                     min_u64(cpu_bytes, faults_left_bytes));
            faults_left_bytes -= grown;
            process->held_bytes = min_u64(wanted, process->held_bytes + grown);
            if (process->progress_ms >= process->job->work_ms)
                finish(run, i);
        } else if (run->jobs[i].state == JOB_DYING) {
            process->held_bytes =
                sub_u64(process->held_bytes, mul_u64(step_ms, FREED_BYTES_PER_MS));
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
    if (run->replay->gate != REPLAY_GATED ||
        (job->flags & (JOB_RESTARTABLE | JOB_ALONE)) != JOB_RESTARTABLE)
        return false;
    job->flags |= job->restart_count ? JOB_ALONE : 0;
    requeue(run, victim);
    return true;
}

static void decide(struct run *run)
{
    const struct replay_machine *machine = run->machine;
    struct policy_view view = {
        .now_ms = run->now_ms,
        .limit_bytes = machine->limit_bytes,
        .headroom_bytes = sub_u64(machine->limit_bytes, used_bytes(run)),
        .free_pids = UNKNOWN,
        .cpus = machine->stated_cpus,
        .hardware_cpus = machine->cpus,
        .jobs = run->jobs,
        .job_count = run->count,
        .families = run->replay->history->families,
        .family_count = machine->tick_ms ? POLICY_MAX_FAMILIES : run->family_count,
    };
    if (!machine->tick_ms) /* the decisions that were left out are no sign of a busy machine */
        run->state.overdue_ms = 0;
    run->interval_ms = policy_decide(&view, &run->state, run->verdicts);
    run->decision_due_ms =
        run->now_ms + max_u64(run->interval_ms, least_interval_ms(run)) + lag_ms(run);
    /* Starts are paced, and a late one delays all that follow. */
    uint64_t paced_ms = run->state.trends[0].next_start_ms;
    if (!machine->tick_ms && paced_ms > run->now_ms)
        run->decision_due_ms = min_u64(run->decision_due_ms, paced_ms);
    run->change_count = 0;
    run->outcome.decision_count++;
    for (size_t i = 0; i < run->count; i++) {
        struct process *process = &run->processes[i];
        process->sample_due_ms =
            min_u64(process->sample_due_ms, run->now_ms + 2 * (uint64_t)run->interval_ms);
        if (run->verdicts[i].order == ORDER_START) {
            run->outcome.waited_count +=
                run->jobs[i].restart_count == 0 && run->jobs[i].arrived_ms < run->now_ms;
            start(run, i);
        } else if (run->verdicts[i].order == ORDER_EVICT) {
            trace(run, i, "evict");
            run->jobs[i].state = JOB_DYING;
            process->killed_ms = run->now_ms + SIGNAL_MS + lag_ms(run);
        }
    }
}

static void supervise(struct run *run)
{
    bool is_due = run->now_ms >= run->decision_due_ms;
    for (size_t i = 0; i < run->count && (is_due || run->machine->tick_ms); i++)
        if (run->jobs[i].state == JOB_RUNNING && run->now_ms >= run->processes[i].sample_due_ms)
            sample(run, i);
    if (is_due)
        decide(run);
}

static bool run_to_end(struct run *run, uint64_t deadline_ms)
{
    while (!replay_tool_is_done(&run->tool)) {
        size_t place;
        while (run->count < POLICY_MAX_JOBS &&
               replay_tool_take_arrival(&run->tool, run->now_ms, &place))
            arrive(run, place);
        if (run->replay->gate == REPLAY_GATED)
            supervise(run);
        advance(run);
        if (run->now_ms > deadline_ms)
            return false;
        if (!run->machine->tick_ms)
            continue;
        run->outcome.peak_bytes = max_u64(run->outcome.peak_bytes, jobs_bytes(run));
        if (used_bytes(run) > run->machine->limit_bytes && !kill_largest(run))
            return false;
    }
    return true;
}

struct replay_outcome replay_run(const struct replay *replay)
{
    double work_ms = 0;
    uint64_t serial_ms = 0; /* no schedule without repeated work is slower */
    for (const struct replay_job *job = replay->jobs; job < replay->jobs + replay->job_count;
         job++) {
        work_ms += job->work_ms;
        serial_ms +=
            (uint64_t)job->work_ms * (1 + job->cpu_permille / 1000) + job->pause_ms + job->setup_ms;
    }
    AUTO_FREE struct run *run = must(calloc(1, sizeof *run));
    run->replay = replay;
    run->speed = 1;
    run->machine = &replay->machine;
    replay_tool_init(&run->tool, replay);
    run->outcome.finished = run_to_end(run, 10 * serial_ms + 60000);
    replay_tool_free(&run->tool);
    run->outcome.wall_ms = run->now_ms;
    run->outcome.repeated = replay->job_count ? run->wasted_ms / work_ms : 0;
    return run->outcome;
}
