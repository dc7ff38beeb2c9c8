#include "policy/admission.h"
#include "scene.h"

#include <string.h>

START_TEST(a_lone_job_runs_whatever_the_room)
{
    scene.outside_mib = 1000;
    scene.view.free_pids = 0;
    add_waiter(5000)->cap_bytes = 100 * MIB;
    add_waiter(1);
    ck_assert_str_eq(decide(), "Sp");
}
END_TEST

START_TEST(jobs_start_while_they_fit)
{
    add_runner(400);
    add_waiter(400);
    add_waiter(400);
    ck_assert_str_eq(decide(), ".Sm");
    scene.outside_mib = 200;
    ck_assert_str_eq(decide(), ".mm");
}
END_TEST

START_TEST(peaks_may_exceed_the_limit_if_they_come_at_different_times)
{
    struct policy_job *first = add_runner(0);
    first->recorded = ramp(16000, 0, 640);
    add_waiter(0)->recorded = first->recorded;
    first->observed = ramp(1000, 0, 40);
    first->held_bytes = 40 * MIB;
    ck_assert_str_eq(decide(), ".m");
    first->observed = ramp(12000, 0, 480);
    first->held_bytes = 480 * MIB;
    ck_assert_str_eq(decide(), ".S");
}
END_TEST

START_TEST(a_job_that_outlives_its_record_still_counts)
{
    add_runner(600)->observed = ramp(60000, 600, 600);
    add_waiter(500);
    ck_assert_str_eq(decide(), ".m");
}
END_TEST

START_TEST(nothing_passes_a_job_that_many_have_passed)
{
    add_runner(10);
    add_waiter(2000);
    struct policy_job *small = add_waiter(10);
    ck_assert_str_eq(decide(), ".mS");
    small->ticket += 2 * MAX_PASSES;
    ck_assert_str_eq(decide(), ".mt");
}
END_TEST

START_TEST(the_longest_job_goes_first)
{
    add_waiter(600);
    add_waiter(600)->recorded.duration_ms *= 2;
    ck_assert_str_eq(decide(), "mS");
}
END_TEST

START_TEST(one_tiny_sibling_lowers_the_prior)
{
    for (int i = 0; i < 6; i++)
        add_unknown();
    ck_assert_str_eq(decide(), "Sttttt");
    add_finished(1, ramp(30, 0, 8));
    ck_assert_str_eq(decide(), "SSSSSS");
}
END_TEST

START_TEST(tiny_jobs_of_the_same_compiler_lower_it_too)
{
    for (uint64_t i = 0; i < 6; i++) {
        add_unknown()->family_key = 100 + i;
        add_finished(200 + i, ramp(30, 0, 8));
    }
    ck_assert_str_eq(decide(), "SSSSSS");
    for (size_t i = 0; i < 6; i++)
        scene.jobs[i].compiler_key = 2;
    ck_assert_str_eq(decide(), "SSSmmm");
}
END_TEST

START_TEST(the_prior_follows_language_architectures_and_size)
{
    scene.view.limit_bytes = 1024 * GIB;
    add_unknown()->flags |= JOB_LIGHT_KIND;
    add_unknown();
    add_unknown()->parallel_count = 4;
    add_unknown()->source_bytes = 32 * MIB;
    ck_assert_str_eq(decide(), "SSSS");
    static const uint64_t MIBS[] = {192, 768, 3072, 2048};
    for (size_t i = 0; i < COUNT_OF(MIBS); i++)
        ck_assert_uint_eq(scene.verdicts[i].forecast_peak_bytes, MIBS[i] * MIB);
}
END_TEST

START_TEST(the_stages_of_a_source_share_its_prior)
{
    scene.view.limit_bytes = 1024 * GIB;
    static const uint64_t COUNTS[] = {1, 4, 12}, MIBS[] = {4098, 1024, 768};
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        struct policy_job *job = add_unknown();
        job->flags |= JOB_HEAVY_KIND | JOB_LATER_STAGE;
        job->architecture_count = COUNTS[i];
    }
    ck_assert_str_eq(decide(), "SSS");
    for (size_t i = 0; i < COUNT_OF(MIBS); i++)
        ck_assert_uint_eq(scene.verdicts[i].forecast_peak_bytes / MIB, MIBS[i]);
}
END_TEST

START_TEST(no_source_is_begun_while_a_stage_waits_for_memory)
{
    add_runner(500);
    struct policy_job *first = add_waiter(10), *later = add_waiter(600);
    first->flags |= JOB_FIRST_STAGE;
    ck_assert_str_eq(decide(), ".Sm");
    later->flags |= JOB_LATER_STAGE;
    ck_assert_str_eq(decide(), ".tm");
    later->ticket += 2 * MAX_PASSES;
    ck_assert_str_eq(decide(), ".tm");
    scene.view.limit_bytes = 100 * GIB;
    ck_assert_str_eq(decide(), ".SS");
}
END_TEST

START_TEST(jobs_that_would_peak_together_start_apart)
{
    for (int i = 0; i < 8; i++)
        add_waiter(0)->recorded = ramp(16000, 0, 208);
    ck_assert_str_eq(decide(), "Sttttttt");
    scene.view.job_count = 3;
    ck_assert_str_eq(decide(), "SSS");
}
END_TEST

START_TEST(small_jobs_that_are_known_must_fit_too)
{
    scene.view.cpus = 128;
    for (int i = 0; i < 100; i++)
        add_waiter(15);
    ck_assert_uint_le(strspn(decide(), "S") * 15, 950);
}
END_TEST

START_TEST(with_nothing_known_each_job_waits_for_the_last_to_grow_or_level_off)
{
    struct policy_job *first = add_runner(20);
    first->recorded = (struct curve){0};
    first->observed = ramp(1000, 0, 20);
    for (int i = 0; i < 5; i++)
        add_unknown();
    ck_assert_str_eq(decide(), ".ttttt");
    first->observed = ramp(1000, 20, 20);
    ck_assert_str_eq(decide(), ".Stttt");
    first->observed = ramp(1000, 0, 160);
    ck_assert_str_eq(decide(), ".Stttt");
}
END_TEST

START_TEST(tiny_siblings_do_not_let_any_number_start)
{
    add_finished(1, ramp(30, 0, 1));
    scene.families[0].finished_count = 1000;
    for (int i = 0; i < 40; i++)
        add_unknown();
    ck_assert_uint_eq(strspn(decide(), "S"), 14);
}
END_TEST

START_TEST(tiny_siblings_do_not_lower_the_forecast_of_a_job_that_cannot_be_restarted)
{
    add_finished(1, ramp(30, 0, 8));
    scene.families[0].finished_count = 1000;
    add_unknown()->flags = 0;
    add_unknown()->flags = 0;
    ck_assert_str_eq(decide(), "Sm");
    ck_assert_uint_eq(scene.verdicts[1].forecast_peak_bytes, 768 * MIB);
}
END_TEST

START_TEST(siblings_that_differ_need_more_room_than_their_mean)
{
    add_runner(500);
    add_unknown();
    struct curve usual = ramp(8000, 350, 350);
    add_finished(1, usual);
    family_learn(&scene.families[0], &usual);
    ck_assert_str_eq(decide(), ".S");
    scene.families[0].curves[0] = ramp(8000, 100, 100);
    scene.families[0].curves[1] = ramp(8000, 600, 600);
    ck_assert_str_eq(decide(), ".m");
}
END_TEST

START_TEST(a_running_sibling_teaches)
{
    struct policy_job *furthest = add_runner(100);
    struct policy_job *waiter = add_unknown();
    furthest->recorded = (struct curve){0};
    furthest->observed = ramp(16000, 100, 100);
    furthest->observed.peak_kib[1] = 900 * 1024;
    ck_assert_str_eq(decide(), ".m");
    ck_assert_uint_eq(scene.verdicts[1].forecast_peak_bytes, 900 * MIB);
    waiter->family_key = 2;
    ck_assert_str_eq(decide(), ".S");
}
END_TEST

START_TEST(an_evicted_job_is_known_by_its_attempt)
{
    add_runner(500);
    struct policy_job *job = add_waiter(10);
    ck_assert_str_eq(decide(), ".S");
    job->restart_count = 1;
    job->attempted = ramp(2000, 0, 460);
    ck_assert_str_eq(decide(), ".m");
}
END_TEST

START_TEST(a_job_that_was_evicted_often_waits_until_it_is_the_oldest)
{
    add_waiter(10)->restart_count = MAX_RESTARTS;
    add_runner(10);
    add_waiter(10)->restart_count = MAX_RESTARTS;
    ck_assert_str_eq(decide(), "S.m");
}
END_TEST

START_TEST(a_job_that_cannot_be_restarted_counts_at_its_peak)
{
    add_runner(400)->recorded.duration_ms = 2000;
    struct policy_job *job = add_waiter(0);
    job->recorded = ramp(16000, 0, 640);
    ck_assert_str_eq(decide(), ".S");
    job->flags = 0;
    ck_assert_str_eq(decide(), ".m");
}
END_TEST

START_TEST(dormant_jobs_are_only_memory_in_use)
{
    add_runner(400)->flags |= JOB_STOPPED | JOB_ALONE;
    add_runner(400)->idle_ms = 5000;
    add_waiter(10)->flags |= JOB_STOPPED | JOB_ALONE;
    add_waiter(400);
    add_waiter(400);
    ck_assert_str_eq(decide(), "...Sm");
}
END_TEST

START_TEST(a_job_that_was_evicted_beside_a_sleeper_backs_off)
{
    add_runner(600)->idle_ms = 5000;
    add_waiter(600)->restart_count = 2;
    scene.state.evicted_ms = scene.view.now_ms;
    ck_assert_str_eq(decide_after(3000), ".m");
    ck_assert_str_eq(decide_after(3000), ".S");
}
END_TEST

START_TEST(nothing_starts_into_memory_that_is_still_held)
{
    add_runner(700)->state = JOB_DYING;
    add_waiter(500);
    ck_assert_str_eq(decide(), ".m");
}
END_TEST

START_TEST(a_job_that_must_run_alone_does)
{
    struct policy_job *other = add_runner(10);
    struct policy_job *alone = add_waiter(10);
    add_waiter(10);
    alone->flags |= JOB_ALONE;
    ck_assert_str_eq(decide(), ".aa");
    other->flags |= JOB_STOPPED;
    ck_assert_str_eq(decide(), ".Sa");
    alone->state = JOB_RUNNING;
    ck_assert_str_eq(decide(), "..a");
}
END_TEST

START_TEST(each_cap_holds_its_own_jobs_without_any_limit)
{
    scene.view.limit_bytes = UNKNOWN;
    add_runner(300)->cap_bytes = 500 * MIB;
    add_waiter(300)->cap_bytes = 500 * MIB;
    add_waiter(300)->cap_bytes = 800 * MIB;
    add_waiter(300)->cap_bytes = 800 * MIB;
    add_waiter(300)->cap_bytes = 800 * MIB;
    add_waiter(30000);
    ck_assert_str_eq(decide(), ".cSScS");
}
END_TEST

START_TEST(allocations_of_one_size_are_not_one_budget)
{
    scene.view.limit_bytes = UNKNOWN;
    for (uint64_t i = 0; i < 80; i++) {
        struct policy_job *job = add_waiter(300);
        job->cap_bytes = 500 * MIB;
        job->cap_key = i % 40;
    }
    const char *letters = decide();
    ck_assert_uint_eq(strspn(letters, "S"), 40);
    ck_assert_uint_eq(strspn(letters + 40, "c"), 40);
}
END_TEST

START_TEST(a_long_queue_under_a_cap_holds_up_no_other_build)
{
    scene.view.cpus = 1;
    add_runner(100)->cap_bytes = 200 * MIB;
    for (int i = 0; i < 500; i++)
        add_waiter(100)->cap_bytes = 200 * MIB;
    add_waiter(100)->ticket += 2 * MAX_PASSES;
    ck_assert_str_eq(strchr(decide(), 'S'), "S");
}
END_TEST

START_TEST(jobs_wait_for_process_ids)
{
    add_runner(1)->process_count = 1;
    add_waiter(1);
    add_waiter(1);
    scene.view.free_pids = 19;
    ck_assert_str_eq(decide(), ".Sp");
}
END_TEST

START_TEST(busy_cpus_matter_only_where_memory_is_tight)
{
    scene.view.cpus = 1;
    struct policy_job *runner = add_runner(400);
    add_waiter(100);
    ck_assert_str_eq(decide(), ".S");
    add_waiter(500);
    ck_assert_str_eq(decide(), ".bb");
    runner->cpu_permille = 10;
    ck_assert_str_eq(decide(), ".Sm");
}
END_TEST

START_TEST(a_quick_job_does_not_wait_for_a_shortage_that_comes_after_its_end)
{
    struct policy_job *grower = add_runner(60);
    grower->recorded = ramp(16000, 0, 990);
    grower->observed = ramp(1000, 0, 60);
    struct policy_job *job = add_waiter(20);
    ck_assert_str_eq(decide(), ".m");
    job->recorded.duration_ms = 500;
    ck_assert_str_eq(decide(), ".S");
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("admission");
    TCase *all = scene_add_case(suite, "admission");
    tcase_add_test(all, a_lone_job_runs_whatever_the_room);
    tcase_add_test(all, jobs_start_while_they_fit);
    tcase_add_test(all, peaks_may_exceed_the_limit_if_they_come_at_different_times);
    tcase_add_test(all, a_job_that_outlives_its_record_still_counts);
    tcase_add_test(all, nothing_passes_a_job_that_many_have_passed);
    tcase_add_test(all, the_longest_job_goes_first);
    tcase_add_test(all, one_tiny_sibling_lowers_the_prior);
    tcase_add_test(all, tiny_jobs_of_the_same_compiler_lower_it_too);
    tcase_add_test(all, siblings_that_differ_need_more_room_than_their_mean);
    tcase_add_test(all, a_running_sibling_teaches);
    tcase_add_test(all, an_evicted_job_is_known_by_its_attempt);
    tcase_add_test(all, a_job_that_was_evicted_often_waits_until_it_is_the_oldest);
    tcase_add_test(all, a_job_that_cannot_be_restarted_counts_at_its_peak);
    tcase_add_test(all, dormant_jobs_are_only_memory_in_use);
    tcase_add_test(all, a_job_that_was_evicted_beside_a_sleeper_backs_off);
    tcase_add_test(all, nothing_starts_into_memory_that_is_still_held);
    tcase_add_test(all, a_job_that_must_run_alone_does);
    tcase_add_test(all, each_cap_holds_its_own_jobs_without_any_limit);
    tcase_add_test(all, a_long_queue_under_a_cap_holds_up_no_other_build);
    tcase_add_test(all, allocations_of_one_size_are_not_one_budget);
    tcase_add_test(all, tiny_siblings_do_not_let_any_number_start);
    tcase_add_test(all, tiny_siblings_do_not_lower_the_forecast_of_a_job_that_cannot_be_restarted);
    tcase_add_test(all, the_prior_follows_language_architectures_and_size);
    tcase_add_test(all, the_stages_of_a_source_share_its_prior);
    tcase_add_test(all, no_source_is_begun_while_a_stage_waits_for_memory);
    tcase_add_test(all, jobs_that_would_peak_together_start_apart);
    tcase_add_test(all, small_jobs_that_are_known_must_fit_too);
    tcase_add_test(all, with_nothing_known_each_job_waits_for_the_last_to_grow_or_level_off);
    tcase_add_test(all, jobs_wait_for_process_ids);
    tcase_add_test(all, busy_cpus_matter_only_where_memory_is_tight);
    tcase_add_test(all, a_quick_job_does_not_wait_for_a_shortage_that_comes_after_its_end);
    return suite;
}
