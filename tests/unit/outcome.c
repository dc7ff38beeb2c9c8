#include "supervise/outcome.h"
#include "rng.h"
#include "unit.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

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

START_TEST(a_kill_beside_outside_memory_waits_for_it_but_another_failure_does_not)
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

START_TEST(a_crash_that_only_a_spilled_run_reaches_is_shown_in_the_end)
{
    struct retries retries = {.spill = SPILL_BEFORE_KILL};
    ck_assert_int_eq(choose(&retries, MISHAP_TOO_LARGE, true, false), REMEDY_RETRY_SPILLED);
    ck_assert_int_eq(choose(&retries, MISHAP_FAILED_SPILLED, true, false), REMEDY_RETRY_UNSPILLED);
    ck_assert_int_eq(choose(&retries, MISHAP_KERNEL_KILL, true, false), REMEDY_RETRY_SPILLED);
    ck_assert_int_eq(choose(&retries, MISHAP_FAILED_SPILLED, true, false), REMEDY_ACCEPT);
}
END_TEST

START_TEST(a_failure_that_memory_may_not_have_caused_gets_one_more_run)
{
    struct retries retries = {.leaner_total = 2, .spill = SPILL_BEFORE_KILL};
    enum mishap mishap = _i ? MISHAP_NO_SPACE : MISHAP_UNEXPLAINED;
    ck_assert_int_eq(choose(&retries, mishap, true, true), REMEDY_RETRY);
    ck_assert(retries.must_run_alone == (mishap == MISHAP_NO_SPACE));
    ck_assert_int_eq(choose(&retries, mishap, true, true), REMEDY_ACCEPT);
}
END_TEST

static enum evidence evidence_of(int status, const char *messages)
{
    return outcome_read_evidence(W_EXITCODE(status, 0), messages, strlen(messages));
}

START_TEST(evidence_is_read_from_the_status_and_the_words_of_real_tools)
{
    static const char *const MEMORY[] = {
        "g++: fatal error: Killed signal terminated program cc1plus\ncompilation terminated.\n",
        "clang: error: unable to execute command: Terminated\n",
        "nvcc error   : 'cicc' died due to signal 9 (Kill signal)\n",
        "error: linking failed\n  = note: collect2: fatal error: ld terminated with signal 9\n",
        "virtual memory exhausted: Cannot allocate memory",
    };
    for (size_t i = 0; i < sizeof MEMORY / sizeof *MEMORY; i++)
        ck_assert_msg(evidence_of(1, MEMORY[i]) == EVIDENCE_MEMORY, "%s", MEMORY[i]);
    ck_assert_int_eq(outcome_read_evidence(SIGTERM, "", 0), EVIDENCE_MEMORY);
    ck_assert_int_eq(evidence_of(137, ""), EVIDENCE_MEMORY);
    ck_assert_int_eq(evidence_of(255, ""), EVIDENCE_NONE);
    ck_assert_int_eq(evidence_of(1, "a.c:3:1: error: expected ';'\n 3 | die(\"out of memory\")\n"
                                    "compilation terminated.\n"),
                     EVIDENCE_ERROR);
    ck_assert_int_eq(evidence_of(1, "ccX.s: Fatal error: can't write: 'No space left on device'\n"),
                     EVIDENCE_NO_SPACE);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("outcome");
    TCase *tests = unit_add_case(suite, "outcome");
    tcase_add_loop_test(tests, a_job_that_cannot_be_restarted_never_is, 0, 2);
    tcase_add_test(tests, evictions_never_count_against_a_job);
    tcase_add_loop_test(tests, failures_end_within_five_attempts_the_last_alone_and_leanest, 0, 64);
    tcase_add_test(tests, a_kill_beside_outside_memory_waits_for_it_but_another_failure_does_not);
    tcase_add_test(tests, a_job_whose_spilling_failed_gets_one_run_in_memory);
    tcase_add_test(tests, a_crash_that_only_a_spilled_run_reaches_is_shown_in_the_end);
    tcase_add_loop_test(tests, a_failure_that_memory_may_not_have_caused_gets_one_more_run, 0, 2);
    tcase_add_test(tests, evidence_is_read_from_the_status_and_the_words_of_real_tools);
    return suite;
}
