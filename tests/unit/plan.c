/* Properties of the plan over random machines and settings, absurd ones included. */
#include "plan/plan.h"
#include "base/number.h"
#include "rng.h"
#include "unit.h"

#include <string.h>

#define ROUNDS 2000

__extension__ typedef unsigned __int128 wide;

struct world {
    struct settings settings;
    struct machine machine;
    enum gate_status gate;
};

static uint64_t positive(struct rng *rng)
{
    return 1 + (rng_any_magnitude(rng) >> 1);
}

static uint64_t count_or_unknown(struct rng *rng)
{
    return rng_one_in(rng, 2) ? UNKNOWN : rng_between(rng, 1, 300);
}

static struct world random_world(struct rng *rng)
{
    struct world world = {.gate = rng_one_in(rng, 2) ? GATE_ON : GATE_NO_PRELOAD};
    world.settings.job_memory_bytes = positive(rng);
    world.settings.memory_bytes = rng_one_in(rng, 4) ? positive(rng) : UNKNOWN;
    world.settings.max_jobs = count_or_unknown(rng);
    world.settings.cpus = count_or_unknown(rng);
    world.settings.nvcc_threads = rng_between(rng, 1, 8);
    world.machine.cpus.usable_count = rng_between(rng, 1, 300);
    world.machine.free_pids = rng_one_in(rng, 4) ? rng_below(rng, 300) : UNKNOWN;
    world.machine.memory.host.source = MEMORY_SOURCE_MEMINFO;
    world.machine.memory.host.headroom_bytes = positive(rng) - 1;
    return world;
}

static struct plan plan_ninja(const struct world *world)
{
    static char *const environment[] = {NULL}, *const command[] = {"ninja", NULL};
    struct plan_input input = {
        .settings = &world->settings,
        .machine = &world->machine,
        .environment = environment,
        .command = command,
        .gate = world->gate,
    };
    struct plan plan;
    plan_make(&input, &plan);
    return plan;
}

static uint64_t jobs_in(const struct world *world)
{
    struct plan plan = plan_ninja(world);
    uint64_t jobs = plan.jobs;
    plan_free(&plan);
    return jobs;
}

START_TEST(no_count_is_zero_or_above_its_ceilings)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < ROUNDS; round++) {
        struct world world = random_world(&rng);
        struct plan plan = plan_ninja(&world);
        uint64_t cpus = known_or(world.settings.cpus, world.machine.cpus.usable_count);
        ck_assert(plan.jobs >= 1 && plan.jobs <= min_u64(cpus, world.settings.max_jobs));
        uint64_t ninja_jobs = number_parse(plan.command.items[1] + strlen("-j"));
        ck_assert(ninja_jobs >= plan.jobs &&
                  ninja_jobs <= min_u64(cpus + 2, world.settings.max_jobs));
        for (size_t i = 0; i < plan.variables.set.count; i++) {
            const char *value = strchr(plan.variables.set.items[i], '=') + 1;
            ck_assert(*value && strcmp(value, "0") != 0);
        }
        plan_free(&plan);
    }
}
END_TEST

START_TEST(without_the_gate_several_jobs_always_fit)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < ROUNDS; round++) {
        struct world world = random_world(&rng);
        world.gate = GATE_NO_PRELOAD;
        uint64_t jobs = jobs_in(&world);
        wide bytes = (wide)jobs * world.settings.job_memory_bytes * world.settings.nvcc_threads;
        ck_assert(jobs == 1 || bytes <= min_u64(world.machine.memory.host.headroom_bytes,
                                                world.settings.memory_bytes));
    }
}
END_TEST

START_TEST(more_memory_never_means_fewer_jobs)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < ROUNDS; round++) {
        struct world world = random_world(&rng);
        uint64_t jobs = jobs_in(&world);
        world.machine.memory.host.headroom_bytes += positive(&rng) - 1;
        ck_assert_uint_ge(jobs_in(&world), jobs);
    }
}
END_TEST

START_TEST(heavier_jobs_or_losing_the_gate_never_mean_more)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < ROUNDS; round++) {
        struct world world = random_world(&rng);
        uint64_t jobs = jobs_in(&world);
        if (rng_one_in(&rng, 3))
            world.gate = GATE_PARTIAL;
        else if (rng_one_in(&rng, 2))
            world.settings.nvcc_threads++;
        else
            world.settings.job_memory_bytes += positive(&rng) - 1;
        ck_assert_uint_le(jobs_in(&world), jobs);
    }
}
END_TEST

/* Exact up to 2^57 bytes, even where the divisor overflows. */
START_TEST(the_division_agrees_with_wide_arithmetic)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t headroom_bytes = rng_any_magnitude(&rng) >> 7, job_bytes = positive(&rng);
        uint64_t threads = rng_between(&rng, 1, 1000000);
        bool gate_on = rng_one_in(&rng, 2);
        wide expected = (wide)headroom_bytes * (gate_on ? 96 : 1) / ((wide)job_bytes * threads);
        ck_assert(plan_jobs_by_memory(headroom_bytes, job_bytes, threads, gate_on) == expected);
    }
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("plan");
    TCase *tests = unit_add_case(suite, "properties");
    tcase_add_loop_test(tests, no_count_is_zero_or_above_its_ceilings, 0, 4);
    tcase_add_loop_test(tests, without_the_gate_several_jobs_always_fit, 0, 4);
    tcase_add_loop_test(tests, more_memory_never_means_fewer_jobs, 0, 4);
    tcase_add_loop_test(tests, heavier_jobs_or_losing_the_gate_never_mean_more, 0, 4);
    tcase_add_loop_test(tests, the_division_agrees_with_wide_arithmetic, 0, 4);
    return suite;
}
