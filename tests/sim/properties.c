/* What must hold for whole builds, on mixes, limits and faults drawn from the test's index. */
#include "../unit/rng.h"
#include "../unit/unit.h"
#include "base/number.h"
#include "base/size.h"
#include "policy/admission.h"
#include "scenario.h"

#include <stdlib.h>

#define SEED_COUNT 4

static struct build *build;
static struct knowledge knowledge;

static void draw_build(int seed)
{
    build = scenario_make(seed % 2 ? "random-real" : "random-model", 1000 + (uint64_t)seed);
    knowledge = (struct knowledge){0};
}

static void free_build(void)
{
    free(build);
}

static uint64_t largest_job_bytes(void)
{
    uint64_t kib = 0;
    for (size_t unit = 0; unit < build->unit_count; unit++)
        for (size_t step = 0; step < build->units[unit].step_count; step++)
            kib = max_u64(kib, build->units[unit].step_kib[step]);
    return kib * KIB;
}

/* Every job ends, the kernel kills none, none starves and repeated work is bounded. */
static struct replay_outcome run_safely(void)
{
    struct replay_outcome outcome = build_run(build, &knowledge);
    ck_assert(outcome.finished);
    ck_assert_uint_eq(outcome.kernel_kills, 0);
    ck_assert_uint_le(outcome.most_restarts, MAX_RESTARTS);
    ck_assert_uint_le(outcome.most_passes, MAX_PASSES + 2 * build->machine.slots);
    ck_assert_double_lt(outcome.repeated, 0.6);
    return outcome;
}

START_TEST(cold_warm_and_with_wrong_history)
{
    draw_build(_i);
    run_safely();
    ck_assert_double_lt(run_safely().repeated, 0.2);
    scenario_spoil(&knowledge, build->seed, 10);
    run_safely();
}
END_TEST

START_TEST(with_a_prior_ten_times_too_low)
{
    draw_build(10 + _i);
    build->machine.job_memory_bytes /= 10;
    run_safely();
}
END_TEST

START_TEST(on_a_machine_so_busy_that_supervisors_wake_late)
{
    draw_build(60 + _i);
    build->machine.limit_bytes = max_u64(build->machine.limit_bytes, 384 * MIB);
    build->lag_ms = 100;
    run_safely();
}
END_TEST

START_TEST(when_another_process_takes_what_one_job_does_not_need)
{
    draw_build(20 + _i);
    build->machine.limit_bytes += 32 * MIB;
    build->intruder_ms = (uint32_t)(build_lower_bound_ms(build) / 2);
    build->intruder_bytes = (build->machine.limit_bytes - largest_job_bytes()) * 3 / 4 - 24 * MIB;
    run_safely();
}
END_TEST

START_TEST(under_a_cap_and_no_limit)
{
    draw_build(30 + _i);
    build->machine.cap_bytes = build->machine.limit_bytes;
    build->machine.limit_bytes = 1024 * GIB;
    ck_assert_uint_le(run_safely().peak_bytes, build->machine.cap_bytes);
}
END_TEST

START_TEST(with_memory_to_spare_no_job_waits)
{
    draw_build(40 + _i);
    build->machine.limit_bytes = 1024 * GIB;
    struct replay_outcome outcome = run_safely();
    ck_assert_uint_eq(outcome.waited_count, 0);
    ck_assert_uint_eq(outcome.wall_ms, build_run(build, NULL).wall_ms);
}
END_TEST

START_TEST(with_known_jobs_that_cannot_be_restarted)
{
    draw_build(50 + _i);
    run_safely();
    for (size_t unit = 0; unit < build->unit_count; unit += 3)
        build->units[unit].flags &= ~JOB_RESTARTABLE;
    struct replay_outcome outcome = build_run(build, &knowledge);
    ck_assert(outcome.finished);
    ck_assert_uint_eq(outcome.kernel_kills, 0);
}
END_TEST

static void fill_with(uint32_t count, uint32_t step_count, uint64_t bytes)
{
    for (build->unit_count = 0; build->unit_count < count; build->unit_count++) {
        struct unit *unit = &build->units[build->unit_count];
        *unit = (struct unit){.flags = JOB_RESTARTABLE, .step_count = step_count};
        for (size_t step = 0; step < step_count; step++)
            unit->step_kib[step] = (uint32_t)(bytes / KIB);
    }
}

START_TEST(with_jobs_that_allocate_as_fast_as_they_can)
{
    draw_build(0);
    build->machine.limit_bytes = 64 * MIB << _i;
    build->machine.job_memory_bytes = build->machine.limit_bytes / 10;
    build->machine.slots = 8;
    build->machine.tick_ms = 1;
    fill_with(12, 20, build->machine.limit_bytes * 6 / 10);
    ck_assert(!build_run(build, NULL).finished);
    run_safely();
}
END_TEST

START_TEST(a_job_that_needs_all_the_memory_outlasts_a_stream_of_small_ones)
{
    draw_build(0);
    build->machine.limit_bytes = 256 * MIB;
    build->machine.slots = 4 << _i;
    fill_with(BUILD_MAX_UNITS, 4, 4 * MIB);
    for (size_t unit = 0; unit < build->unit_count; unit++)
        build->units[unit].step_count -= unit % 3;
    knowledge.recorded[20] = (struct curve){.duration_ms = 100, .peak_kib = {1 << 20}};
    ck_assert_uint_gt(run_safely().most_passes, build->machine.slots);
}
END_TEST

START_TEST(the_gate_beats_the_best_fixed_count)
{
    static const char *const names[SEED_COUNT] = {"fp4-small", "kernels", "cutlass", "cxx"};
    build = scenario_make(names[_i], 1);
    uint32_t best_parallelism = 0;
    double best_ms = (double)build_best_fixed_ms(build, &best_parallelism);
    knowledge = (struct knowledge){0};
    ck_assert_double_lt(run_safely().wall_ms / best_ms, 1.0);
    ck_assert_double_lt(run_safely().wall_ms / best_ms, 0.9);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("properties");
    TCase *all = unit_add_case(suite, "properties");
    tcase_add_checked_fixture(all, NULL, free_build);
    tcase_add_loop_test(all, cold_warm_and_with_wrong_history, 0, SEED_COUNT);
    tcase_add_loop_test(all, with_a_prior_ten_times_too_low, 0, SEED_COUNT);
    tcase_add_loop_test(all, on_a_machine_so_busy_that_supervisors_wake_late, 0, SEED_COUNT);
    tcase_add_loop_test(all, when_another_process_takes_what_one_job_does_not_need, 0, SEED_COUNT);
    tcase_add_loop_test(all, under_a_cap_and_no_limit, 0, SEED_COUNT);
    tcase_add_loop_test(all, with_memory_to_spare_no_job_waits, 0, SEED_COUNT);
    tcase_add_loop_test(all, with_known_jobs_that_cannot_be_restarted, 0, SEED_COUNT);
    tcase_add_loop_test(all, with_jobs_that_allocate_as_fast_as_they_can, 0, SEED_COUNT);
    tcase_add_loop_test(all, a_job_that_needs_all_the_memory_outlasts_a_stream_of_small_ones, 0,
                        SEED_COUNT);
    tcase_add_loop_test(all, the_gate_beats_the_best_fixed_count, 0, SEED_COUNT);
    return suite;
}
