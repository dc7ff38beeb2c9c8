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

START_TEST(unknown_tasks_that_wake_together_grow_in_turn)
{
    static const uint32_t MIBS[] = {60, 80, 60, 5};
    for (size_t i = 0; i < COUNT_OF(MIBS); i++) {
        struct policy_job *task = add_runner(MIBS[i]);
        task->flags = JOB_TASK;
        task->recorded = (struct curve){0};
    }
    ck_assert_str_eq(decide_suspensions(), "z.z.");
    /* Until the next look, all four together can take no more than an eighth of the limit. */
    ck_assert_uint_le(scene.interval_ms * 4 * FAULT_BYTES_PER_MS, scene.view.limit_bytes / 8);
    scene.jobs[1].output_pipe = scene.jobs[0].input_pipe = 7;
    ck_assert_str_eq(decide_suspensions(), "..z.");
    scene.jobs[0].input_pipe = 0;
    scene.jobs[1].idle_ms = 200;
    ck_assert_str_eq(decide_suspensions(), "..z.");
    scene.jobs[1].idle_ms = 0;
    scene.view.limit_bytes = 4 * GIB;
    for (size_t i = 0; i < COUNT_OF(MIBS); i++)
        scene.jobs[i].held_bytes *= 4;
    ck_assert_str_eq(decide_suspensions(), "....");
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("suspension");
    TCase *tests = scene_add_case(suite, "suspension");
    tcase_add_test(tests, on_crowded_cpus_only_as_many_grow_as_could_each_have_a_turn);
    tcase_add_test(tests, a_task_that_grows_into_the_reserve_waits_for_one_that_may_soon_end);
    tcase_add_test(tests, unknown_tasks_that_wake_together_grow_in_turn);
    return suite;
}
