#include "supervise/outcome.h"
#include "rng.h"
#include "unit.h"

static enum remedy choose(struct retries *retries, enum mishap mishap, bool can_restart,
                          bool others_run)
{
    return outcome_choose_remedy(retries, &(struct attempt_outcome){.mishap = mishap,
                                                                    .can_restart = can_restart,
                                                                    .others_run = others_run});
}

START_TEST(a_job_that_cannot_be_restarted_never_is)
{
    struct retries retries = {.leaner_total = 1};
    ck_assert_int_eq(choose(&retries, MISHAP_KERNEL_KILL, false, _i), REMEDY_EXPLAIN);
    ck_assert_int_eq(choose(&retries, MISHAP_LOW_MEMORY, false, _i), REMEDY_ACCEPT);
    ck_assert_int_eq(choose(&retries, MISHAP_NO_PIDS, false, _i), REMEDY_ACCEPT);
}
END_TEST

START_TEST(evictions_never_count_against_a_job)
{
    struct retries retries = {0};
    for (int i = 0; i < 100; i++)
        ck_assert_int_eq(choose(&retries, MISHAP_EVICTED, true, true), REMEDY_RETRY);
    ck_assert(!retries.must_run_alone);
    ck_assert_int_eq(choose(&retries, MISHAP_NONE, true, true), REMEDY_ACCEPT);
}
END_TEST

START_TEST(failures_end_within_five_attempts_the_last_alone_and_leanest)
{
    struct rng rng = rng_seeded(_i);
    struct retries retries = {.leaner_total = rng_below(&rng, 3)};
    enum mishap mishap = _i % 2 ? MISHAP_KERNEL_KILL : MISHAP_LOW_MEMORY;
    enum remedy remedy;
    bool ran_alone;
    int attempts = 0;
    do {
        ran_alone = retries.must_run_alone;
        remedy = choose(&retries, mishap, true, !ran_alone && rng_one_in(&rng, 2));
        ck_assert_int_le(++attempts, 5);
    } while (remedy == REMEDY_RETRY || remedy == REMEDY_RETRY_LEANER);
    /* Only a kill that was seen is blamed on memory. */
    ck_assert_int_eq(remedy, _i % 2 ? REMEDY_EXPLAIN : REMEDY_ACCEPT);
    ck_assert(ran_alone && retries.leaner_count == retries.leaner_total);
}
END_TEST

START_TEST(a_kill_beside_outside_memory_waits_for_it_but_a_compile_error_does_not)
{
    struct retries retries = {0};
    struct attempt_outcome outcome = {MISHAP_KERNEL_KILL, .can_restart = true, .should_wait = true};
    ck_assert_int_eq(outcome_choose_remedy(&retries, &outcome), REMEDY_WAIT_AND_RETRY);
    outcome.mishap = MISHAP_LOW_MEMORY;
    ck_assert_int_eq(outcome_choose_remedy(&retries, &outcome), REMEDY_RETRY);
}
END_TEST

START_TEST(a_job_whose_spilling_failed_gets_one_run_in_memory)
{
    struct retries retries = {.spill = SPILL_BEFORE_KILL};
    ck_assert_int_eq(choose(&retries, MISHAP_TOO_LARGE, true, false), REMEDY_RETRY_SPILLED);
    ck_assert_int_eq(choose(&retries, MISHAP_SPILL_FAILED, true, false), REMEDY_RETRY_UNSPILLED);
    ck_assert_int_eq(choose(&retries, MISHAP_KERNEL_KILL, true, false), REMEDY_EXPLAIN);
}
END_TEST

START_TEST(a_compile_error_that_only_a_spilled_run_reaches_is_shown_in_the_end)
{
    struct retries retries = {.spill = SPILL_BEFORE_KILL};
    ck_assert_int_eq(choose(&retries, MISHAP_TOO_LARGE, true, false), REMEDY_RETRY_SPILLED);
    ck_assert_int_eq(choose(&retries, MISHAP_FAILED_SPILLED, true, false), REMEDY_RETRY_UNSPILLED);
    ck_assert_int_eq(choose(&retries, MISHAP_KERNEL_KILL, true, false), REMEDY_RETRY_SPILLED);
    ck_assert_int_eq(choose(&retries, MISHAP_FAILED_SPILLED, true, false), REMEDY_ACCEPT);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("outcome");
    TCase *tests = unit_add_case(suite, "outcome");
    tcase_add_loop_test(tests, a_job_that_cannot_be_restarted_never_is, 0, 2);
    tcase_add_test(tests, evictions_never_count_against_a_job);
    tcase_add_loop_test(tests, failures_end_within_five_attempts_the_last_alone_and_leanest, 0, 64);
    tcase_add_test(tests, a_kill_beside_outside_memory_waits_for_it_but_a_compile_error_does_not);
    tcase_add_test(tests, a_job_whose_spilling_failed_gets_one_run_in_memory);
    tcase_add_test(tests, a_compile_error_that_only_a_spilled_run_reaches_is_shown_in_the_end);
    return suite;
}
