#include "ctl/estimate/prediction.h"

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/size.h"
#include "policy/lone_job.h"

/* A spilled job passes if it needs up to about this many times the memory that it has. */
#define MAX_PEAK_OVER_ROOM 2
/* It bounds the time of a job that would not pass anyway. */
#define MAX_SLOWDOWN 16
/* Above this many jobs, the policy is run on a sample of them. */
#define SAMPLE_JOBS 1000
/* A sample is made of runs of this many commands, so that jobs keep their usual company. It fills
 * the slots often enough that its start and end weigh little. */
#define SAMPLE_RUN_COMMANDS 16
#define SAMPLE_LEAST_ROUNDS 8
/* No job runs exactly as it did, and a small difference can change a whole schedule. So a small
 * build is replayed several times, with history whose lengths are wrong by up to this much. */
#define HISTORY_ERROR_PERCENT 5
#define MAX_REPLAYS 5
#define MAX_REPLAYED_JOBS 600

/* As the gate does, this lets a job that runs alone use most of the reserve. */
static uint64_t room_bytes(const struct model *model, const struct reserve *reserve,
                           uint64_t memory_bytes)
{
    return sub_u64(memory_bytes,
                   add_u64(model->other_bytes, reserve_bytes(reserve, memory_bytes) / 4));
}

uint64_t prediction_least_bytes(const struct model *model, const struct reserve *reserve)
{
    uint64_t bytes = add_u64(model->peak_bytes, model->other_bytes);
    double with_reserve = reserve->bytes == UNKNOWN ? (double)bytes / (1 - reserve->share / 4)
                                                    : (double)add_u64(bytes, reserve->bytes / 4);
    return mul_u64((uint64_t)(with_reserve / MIB) + 1, MIB);
}

static void spill(struct replay_job *job, uint64_t room, struct prediction *prediction)
{
    uint64_t peak_bytes = curve_peak_bytes(&job->curve);
    if (peak_bytes <= room)
        return;
    prediction->spilled_count++;
    prediction->unfit_count += !(job->flags & JOB_RESTARTABLE) ||
                               prediction->memory_bytes < SPILL_MIN_LIMIT_BYTES ||
                               peak_bytes / MAX_PEAK_OVER_ROOM > room;
    double slowdown = model_spill_slowdown(peak_bytes, room);
    slowdown = slowdown < MAX_SLOWDOWN ? slowdown : MAX_SLOWDOWN;
    job->flags |= JOB_ALONE | JOB_SPILLED;
    job->work_ms = job->curve.duration_ms = (uint32_t)(job->work_ms * slowdown);
    job->cpu_permille = (uint32_t)(job->cpu_permille / slowdown);
    for (size_t i = 0; i < CURVE_BUCKETS; i++)
        job->curve.peak_kib[i] = (uint32_t)(room / KIB);
}

static struct replay_outcome run(struct replay replay, enum replay_gate gate, uint64_t seed)
{
    AUTO_FREE struct replay_history *history = must(calloc(1, sizeof *history));
    AUTO_FREE struct curve *recorded =
        must(calloc(gate == REPLAY_GATED ? replay.job_count + 1 : 1, sizeof *recorded));
    for (size_t i = 0; gate == REPLAY_GATED && i < replay.job_count; i++) {
        uint64_t percent = 100 - HISTORY_ERROR_PERCENT +
                           hash_bytes(seed, &i, sizeof i) % (2 * HISTORY_ERROR_PERCENT + 1);
        recorded[i] = replay.jobs[i].curve;
        recorded[i].duration_ms =
            (uint32_t)min_u64(1 + recorded[i].duration_ms * percent / 100, UINT32_MAX);
    }
    history->recorded = recorded;
    replay.history = history;
    replay.gate = gate;
    return replay_run(&replay);
}

static uint64_t average_ms(const struct replay *replay)
{
    uint64_t count = min_u64(max_u64(MAX_REPLAYED_JOBS / (replay->job_count + 1), 1), MAX_REPLAYS);
    uint64_t sum_ms = 0;
    for (uint64_t seed = 0; seed < count; seed++)
        sum_ms += run(*replay, REPLAY_GATED, seed).wall_ms;
    return sum_ms / count;
}

/* Copies one run of commands in every few, without the pauses, and returns the number of jobs. */
static size_t take_sample(const struct replay *whole, size_t wanted_count,
                          struct replay_job *sample)
{
    AUTO_FREE uint32_t *places = must(calloc(whole->job_count, sizeof *places));
    size_t count = 0, command_count = 0;
    bool is_taken = false;
    for (size_t i = 0; i < whole->job_count; i++) {
        if (!whole->jobs[i].is_stage && command_count++ % SAMPLE_RUN_COMMANDS == 0)
            is_taken = (count + SAMPLE_RUN_COMMANDS / 2) * whole->job_count < i * wanted_count;
        places[i] = (uint32_t)count;
        if (is_taken)
            sample[count++] = whole->jobs[i];
    }
    double work_ms = 0;
    for (size_t i = 0; i < count; i++)
        work_ms += sample[i].work_ms;
    /* A rare, long job would decide the sample's length, which it does not do for the whole. */
    uint32_t most_ms =
        (uint32_t)min_u64(1 + (uint64_t)(work_ms / whole->machine.slots / 2), UINT32_MAX);
    for (struct replay_job *job = sample; job < sample + count; job++) {
        job->needed_by = job->needed_by ? places[job->needed_by] : 0;
        job->pause_ms = 0;
        job->work_ms = job->curve.duration_ms = (uint32_t)min_u64(job->work_ms, most_ms);
    }
    return count;
}

/* The policy takes too long for thousands of jobs. So the whole build is replayed under an ideal
 * gate, and a sample shows how much time the real one loses while memory is short. */
static uint64_t extrapolate_ms(const struct replay *whole, size_t sample_jobs)
{
    AUTO_FREE struct replay_job *jobs = must(calloc(whole->job_count, sizeof *jobs));
    struct replay sample = *whole;
    sample.jobs = jobs;
    sample.job_count = take_sample(whole, sample_jobs, jobs);
    struct replay_outcome ideal = run(*whole, REPLAY_IDEAL, 0);
    struct replay_outcome part = run(sample, REPLAY_IDEAL, 0);
    if (!ideal.crowded_ms)
        return ideal.wall_ms;
    double lost_ms = (double)run(sample, REPLAY_GATED, 0).wall_ms - (double)part.wall_ms;
    /* A sample that was hardly ever crowded says little, and must not count many times over. */
    double lost_share = lost_ms / (double)max_u64(part.crowded_ms, part.wall_ms / 4 + 1);
    return ideal.wall_ms + (uint64_t)((double)ideal.crowded_ms * (lost_share > 0 ? lost_share : 0));
}

struct prediction prediction_make(const struct model *model, const struct reserve *reserve,
                                  uint64_t memory_bytes, uint64_t cpus)
{
    struct prediction prediction = {.memory_bytes = memory_bytes, .cpus = cpus};
    AUTO_FREE struct replay_job *jobs = must(calloc(model->job_count + 1, sizeof *jobs));
    for (size_t i = 0; i < model->job_count; i++) {
        jobs[i] = model->jobs[i];
        spill(&jobs[i], room_bytes(model, reserve, memory_bytes), &prediction);
    }
    struct replay replay = {
        .jobs = jobs,
        .job_count = model->job_count,
        .machine = {.limit_bytes = memory_bytes,
                    .cap_bytes = UNKNOWN,
                    .reserve_bytes = reserve_bytes(reserve, memory_bytes),
                    .job_memory_bytes = model->peak_bytes,
                    .other_bytes = model->other_bytes,
                    .cpus = (uint32_t)cpus,
                    .stated_cpus = (uint32_t)cpus,
                    .slots = model_slots(model, cpus)},
    };
    size_t sample_jobs = max_u64(SAMPLE_JOBS, SAMPLE_LEAST_ROUNDS * (uint64_t)replay.machine.slots);
    prediction.wall_ms = add_u64(model->outside_ms, model->job_count <= sample_jobs
                                                        ? average_ms(&replay)
                                                        : extrapolate_ms(&replay, sample_jobs));
    return prediction;
}
