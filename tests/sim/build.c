#include "build.h"

#include "../unit/rng.h"
#include "base/number.h"
#include "base/size.h"

#include <inttypes.h>
#include <stdio.h>

#define INTRUDER_BYTES_PER_MS (1 * MIB)

struct surroundings {
    const struct build *build;
    struct rng rng;
};

static uint64_t unit_ms(const struct build *build, size_t unit)
{
    return (uint64_t)build->units[unit].step_count * build->step_ms;
}

static uint32_t stage_count(const struct build *build)
{
    return build->architecture_count ? build->architecture_count : 1;
}

static uint64_t work_ms(const struct build *build)
{
    uint64_t total_ms = 0;
    for (size_t unit = 0; unit < build->unit_count; unit++)
        total_ms += unit_ms(build, unit);
    return total_ms * stage_count(build);
}

/* Mostly short, now and then the longest. */
static uint64_t lag_ms(void *context)
{
    struct surroundings *self = context;
    double share = (double)rng_below(&self->rng, 1000) / 1000;
    return (uint64_t)(share * share * share * (self->build->lag_ms + 1));
}

static uint64_t intruder_bytes(void *context, uint64_t now_ms)
{
    const struct build *build = ((struct surroundings *)context)->build;
    return min_u64(sub_u64(now_ms, build->intruder_ms) * INTRUDER_BYTES_PER_MS,
                   build->intruder_bytes);
}

static void trace(void *context, const struct replay_event *event)
{
    const struct build *build = ((struct surroundings *)context)->build;
    size_t unit = event->job / stage_count(build);
    printf("%8" PRIu64 " ms %-6s unit %3zu, family %u, %6.0f of %6" PRIu64 " ms, %5" PRIu64
           " MiB; in use %" PRIu64 " MiB\n",
           event->time_ms, event->name, unit, build->units[unit].family, event->progress_ms,
           unit_ms(build, unit), event->held_bytes / MIB, event->used_bytes / MIB);
}

struct replay_outcome build_run(const struct build *build, struct knowledge *knowledge)
{
    struct replay_job jobs[BUILD_MAX_UNITS];
    size_t job_count = build->unit_count * stage_count(build);
    for (size_t i = 0; i < job_count; i++) {
        const struct unit *unit = &build->units[i / stage_count(build)];
        uint32_t stage = (uint32_t)(i % stage_count(build));
        jobs[i] = (struct replay_job){
            .flags = unit->flags | (build->architecture_count ? JOB_LATER_STAGE : 0),
            .architecture_count = build->architecture_count,
            .family = unit->family,
            .source_bytes = unit->source_bytes,
            .work_ms = (uint32_t)unit_ms(build, i / stage_count(build)),
            .cpu_permille = build->cpu_permille,
            .step_kib = unit->step_kib,
            .step_count = unit->step_count,
            .pause_ms = i > 0, /* a build tool starts its jobs one after another */
            .is_stage = stage > 0,
            .branch = build->thread_count ? stage % build->thread_count + 1 : 0,
        };
    }
    struct surroundings surroundings = {build, rng_seeded(build->seed)};
    struct replay replay = {
        .jobs = jobs,
        .job_count = job_count,
        .machine = build->machine,
        .gate = knowledge ? REPLAY_GATED : REPLAY_UNGUARDED,
        .history = knowledge ? &knowledge->history : NULL,
        .hooks = &(struct replay_hooks){&surroundings, lag_ms, intruder_bytes,
                                        build->trace ? trace : NULL},
    };
    replay.machine.reserve_bytes =
        min_u64(build->machine.limit_bytes, build->machine.cap_bytes) / 20;
    if (knowledge)
        knowledge->history.recorded = knowledge->recorded;
    return replay_run(&replay);
}

uint64_t build_best_fixed_ms(struct build *build, uint32_t *best_parallelism)
{
    uint32_t parallelism = build->machine.slots, thread_count = build->thread_count;
    uint64_t best_ms = UNKNOWN;
    for (uint32_t threads = 1; threads <= stage_count(build); threads++) {
        build->thread_count = threads;
        for (uint32_t slots = 1; slots <= parallelism / threads; slots++) {
            build->machine.slots = slots;
            struct replay_outcome outcome = build_run(build, NULL);
            if (!outcome.finished || outcome.peak_bytes > build->machine.cap_bytes)
                break;
            if (outcome.wall_ms < best_ms) {
                best_ms = outcome.wall_ms;
                *best_parallelism = slots;
            }
        }
    }
    build->machine.slots = parallelism;
    build->thread_count = thread_count;
    return best_ms;
}

uint64_t build_lower_bound_ms(const struct build *build)
{
    uint64_t longest_ms = 0;
    uint64_t kib_ms = 0;
    for (size_t unit = 0; unit < build->unit_count; unit++) {
        longest_ms = max_u64(longest_ms, unit_ms(build, unit));
        for (size_t step = 0; step < build->units[unit].step_count; step++)
            kib_ms +=
                (uint64_t)build->units[unit].step_kib[step] * build->step_ms * stage_count(build);
    }
    uint64_t memory_ms =
        kib_ms / (min_u64(build->machine.limit_bytes, build->machine.cap_bytes) / KIB);
    uint64_t cpu_ms = work_ms(build) * build->cpu_permille / 1000 / build->machine.cpus;
    return max_u64(longest_ms, max_u64(memory_ms, cpu_ms));
}
