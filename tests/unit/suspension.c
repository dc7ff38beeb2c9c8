/* Which jobs are suspended. */
#include "scene.h"

/* Decides afresh, and returns a z for each job that is suspended, and otherwise as decide does. */
static const char *decide_suspensions(void)
{
    char *letters = (char *)decide();
    for (size_t i = 0; i < scene.view.job_count; i++)
        if (scene.verdicts[i].must_suspend && letters[i] == '.')
            letters[i] = 'z';
    return letters;
}

START_TEST(on_crowded_cpus_only_as_many_grow_as_could_each_have_a_turn)
{
    for (int i = 0; i < 4; i++)
        add_runner(200);
    scene.outside_mib = 110;
    ck_assert_str_eq(decide_suspensions(), "....");
    for (int i = 0; i < 4; i++)
        scene.jobs[i].speed_permille = 100;
    ck_assert_str_eq(decide_suspensions(), "..zz");
    scene.jobs[0].steady_ms = 2000; /* of which it had a CPU for a tenth */
    ck_assert_str_eq(decide_suspensions(), "..zz");
    scene.jobs[0].steady_ms = 20000;
    ck_assert_str_eq(decide_suspensions(), "...z");
    scene.outside_mib = 0;
    ck_assert_str_eq(decide_suspensions(), "....");
}
END_TEST

START_TEST(a_task_that_grows_into_the_reserve_waits_for_one_that_may_soon_end)
{
    add_runner(300)->flags = JOB_TASK;
    struct policy_job *steady = add_runner(600);
    steady->flags = JOB_TASK;
    steady->steady_ms = 60000;
    ck_assert_str_eq(decide_suspensions(), "..");
    scene.outside_mib = 70;
    ck_assert_str_eq(decide_suspensions(), "z.");
    steady->idle_ms = 5000;
    ck_assert_str_eq(decide_suspensions(), "..");
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("suspension");
    TCase *tests = scene_add_case(suite, "suspension");
    tcase_add_test(tests, on_crowded_cpus_only_as_many_grow_as_could_each_have_a_turn);
    tcase_add_test(tests, a_task_that_grows_into_the_reserve_waits_for_one_that_may_soon_end);
    return suite;
}
