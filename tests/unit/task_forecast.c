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

START_TEST(a_small_task_makes_room_once_it_sleeps)
{
    struct policy_job *first = add_task(400, 5);
    add_task(0, 0);
    ck_assert_str_eq(decide(), ".m");
    first->idle_ms = 300;
    ck_assert_str_eq(decide(), ".S");
    first->held_bytes = 100 * MIB;
    ck_assert_str_eq(decide(), ".m");
}
END_TEST

START_TEST(so_does_one_that_runs_as_a_finished_sibling_did)
{
    add_finished(1, ramp(1000, 10, 10));
    add_task(100, 10);
    add_task(0, 0);
    add_task(0, 0);
    ck_assert_str_eq(decide(), ".Sm");
}
END_TEST

START_TEST(a_dozen_small_ones_overlap_while_the_first_still_sleeps)
{
    add_task(1000, 1)->idle_ms = 900;
    for (int i = 0; i < 10; i++)
        add_task(60, 1)->cpu_permille = 0;
    add_task(0, 0);
    ck_assert_str_eq(decide(), "...........S");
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

Suite *unit_suite(void)
{
    Suite *suite = suite_create("task_forecast");
    TCase *tests = scene_add_case(suite, "task_forecast");
    tcase_add_test(tests, unknown_tasks_start_one_at_a_time);
    tcase_add_test(tests, a_small_task_makes_room_once_it_sleeps);
    tcase_add_test(tests, so_does_one_that_runs_as_a_finished_sibling_did);
    tcase_add_test(tests, a_dozen_small_ones_overlap_while_the_first_still_sleeps);
    tcase_add_loop_test(tests, but_not_one_that_has_outgrown_or_outlived_its_siblings, 0, 2);
    return suite;
}
