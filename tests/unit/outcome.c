#include "supervise/outcome.h"
#include "rng.h"
#include "unit.h"

static bool is_retry(enum remedy remedy)
{
    return remedy == REMEDY_RETRY || remedy == REMEDY_RETRY_ONE_THREAD;
}

START_TEST(a_job_that_cannot_be_restarted_never_is)
{
    struct recovery recovery = {.has_nvcc_threads = true};
    ck_assert_int_eq(recovery_choose(&recovery, MISHAP_KERNEL_KILL, _i), REMEDY_EXPLAIN);
    ck_assert_int_eq(recovery_choose(&recovery, MISHAP_NO_PIDS, _i), REMEDY_ACCEPT);
}
END_TEST

START_TEST(evictions_never_count_against_a_job)
{
    struct recovery recovery = {.restartable = true};
    for (int i = 0; i < 100; i++)
        ck_assert_int_eq(recovery_choose(&recovery, MISHAP_EVICTED, true), REMEDY_RETRY);
    ck_assert(!recovery.must_run_alone);
    ck_assert_int_eq(recovery_choose(&recovery, MISHAP_NONE, true), REMEDY_ACCEPT);
}
END_TEST

START_TEST(kernel_kills_end_within_four_attempts_the_last_alone_with_one_thread)
{
    struct rng rng = rng_seeded(_i);
    struct recovery recovery = {.restartable = true, .has_nvcc_threads = rng_one_in(&rng, 2)};
    enum remedy remedy;
    bool ran_alone;
    int attempts = 0;
    do {
        ran_alone = recovery.must_run_alone;
        remedy = recovery_choose(&recovery, MISHAP_KERNEL_KILL, !ran_alone && rng_one_in(&rng, 2));
        ck_assert_int_le(++attempts, 4);
    } while (is_retry(remedy));
    ck_assert_int_eq(remedy, REMEDY_EXPLAIN);
    ck_assert(ran_alone && !recovery.has_nvcc_threads);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("recovery");
    TCase *tests = unit_add_case(suite, "recovery");
    tcase_add_loop_test(tests, a_job_that_cannot_be_restarted_never_is, 0, 2);
    tcase_add_test(tests, evictions_never_count_against_a_job);
    tcase_add_loop_test(tests, kernel_kills_end_within_four_attempts_the_last_alone_with_one_thread,
                        0, 32);
    return suite;
}
