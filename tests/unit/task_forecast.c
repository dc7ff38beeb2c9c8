/* When tasks that cannot be restarted may start, on a first run. */
#include "scene.h"

/* One that has run for age_ms, or else waits. */
static struct policy_job *add_task(uint32_t age_ms, uint32_t mib)
{
    struct policy_job *job = age_ms ? add_runner(mib) : add_unknown();
    job->flags = JOB_TASK;
    job->recorded = (struct curve){0};
    job->observed = ramp(age_ms, mib, mib);
    return job;
}

START_TEST(unknown_tasks_start_one_at_a_time)
{
    add_task(0, 0);
    add_task(0, 0);
    ck_assert_str_eq(decide(), "Sm");
}
END_TEST

START_TEST(a_large_one_that_sleeps_may_yet_grow_but_does_not_hold_the_queue_for_ever)
{
    struct policy_job *first = add_task(2000, 100);
    add_task(0, 0);
    first->idle_ms = first->steady_ms = 2000;
    ck_assert_str_eq(decide(), ".m");
    first->idle_ms = first->steady_ms = 3000;
    first->cpu_permille = 0;
    ck_assert_str_eq(decide(), ".S");
    first->recorded = ramp(6000, 5, 700);
    ck_assert_str_eq(decide(), ".m");
}
END_TEST

START_TEST(nor_does_one_that_computes_and_keeps_its_size)
{
    struct policy_job *first = add_task(3000, _i ? 400 : 5);
    add_task(0, 0);
    first->steady_ms = 3000;
    ck_assert_str_eq(decide(), _i ? ".m" : ".S");
    first->steady_ms = 10000;
    ck_assert_str_eq(decide(), ".S");
}
END_TEST

START_TEST(a_stage_of_a_pipeline_waits_only_for_jobs_outside_it)
{
    add_task(100, 5)->output_pipe = 7;
    struct policy_job *middle = add_task(100, 5);
    middle->input_pipe = 7;
    middle->output_pipe = 8;
    add_task(0, 0);
    add_task(0, 0)->input_pipe = 8;
    ck_assert_str_eq(decide(), "..mS");
    middle->input_pipe = 0;
    ck_assert_str_eq(decide(), "..mm");
}
END_TEST

START_TEST(a_record_that_is_outgrown_voids_those_of_the_siblings)
{
    add_task(100, 3)->recorded = ramp(1000, 2, 2);
    add_task(0, 0)->recorded = ramp(1000, 2, 2);
    outgrown_drop_records(scene.jobs, 2, scene.view.limit_bytes);
    ck_assert_str_eq(decide(), ".S");
    scene.jobs[0].held_bytes = 30 * MIB;
    outgrown_drop_records(scene.jobs, 2, scene.view.limit_bytes);
    ck_assert_str_eq(decide(), ".m");
}
END_TEST

START_TEST(a_task_makes_room_if_it_runs_as_a_finished_sibling_did)
{
    add_finished(1, ramp(1000, 10, 10));
    add_task(100, 10);
    add_task(0, 0);
    add_task(0, 0);
    ck_assert_str_eq(decide(), ".Sm");
}
END_TEST

START_TEST(but_not_one_that_has_outgrown_or_outlived_its_siblings)
{
    add_finished(1, ramp(100, 10, 10));
    add_task(_i ? 1000 : 100, _i ? 10 : 50);
    add_task(0, 0);
    ck_assert_str_eq(decide(), ".m");
}
END_TEST

START_TEST(small_tasks_at_rest_hold_nobody_back)
{
    for (int i = 0; i < 11; i++)
        add_task(20, 1)->steady_ms = 20;
    add_task(0, 0);
    ck_assert_str_eq(decide(), "...........S");
    scene.jobs[0].steady_ms = 0;
    ck_assert_str_eq(decide(), "...........m");
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("task_forecast");
    TCase *tests = scene_add_case(suite, "task_forecast");
    tcase_add_test(tests, unknown_tasks_start_one_at_a_time);
    tcase_add_test(tests,
                   a_large_one_that_sleeps_may_yet_grow_but_does_not_hold_the_queue_for_ever);
    tcase_add_loop_test(tests, nor_does_one_that_computes_and_keeps_its_size, 0, 2);
    tcase_add_test(tests, a_stage_of_a_pipeline_waits_only_for_jobs_outside_it);
    tcase_add_test(tests, a_record_that_is_outgrown_voids_those_of_the_siblings);
    tcase_add_test(tests, a_task_makes_room_if_it_runs_as_a_finished_sibling_did);
    tcase_add_loop_test(tests, but_not_one_that_has_outgrown_or_outlived_its_siblings, 0, 2);
    tcase_add_test(tests, small_tasks_at_rest_hold_nobody_back);
    return suite;
}
