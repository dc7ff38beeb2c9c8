/* Which jobs are suspended. */
#include "rng.h"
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
    static const uint32_t MIBS[] = {60, 80, 60};
    for (size_t i = 0; i < COUNT_OF(MIBS); i++) {
        struct policy_job *task = add_runner(MIBS[i]);
        task->flags = JOB_TASK;
        task->recorded = (struct curve){0};
    }
    ck_assert_str_eq(decide_suspensions(), "z.z");
    /* Until the next look, all three together can take only a small part of the limit. */
    ck_assert_uint_le(scene.interval_ms * 3 * FAULT_BYTES_PER_MS, scene.view.limit_bytes / 16);
    scene.jobs[1].output_pipe = scene.jobs[0].input_pipe = 7;
    ck_assert_str_eq(decide_suspensions(), "..z");
    scene.jobs[0].input_pipe = 0;
    scene.jobs[1].idle_ms = 200;
    ck_assert_str_eq(decide_suspensions(), "..z");
    scene.jobs[1].idle_ms = 0;
    scene.view.limit_bytes = 4 * GIB;
    ck_assert_str_eq(decide_suspensions(), "...");
}
END_TEST

START_TEST(the_largest_task_goes_on_though_crowded_cpus_leave_room_for_only_one)
{
    for (uint32_t i = 0; i < 2; i++) {
        struct policy_job *task = add_runner(400 + 100 * i);
        task->flags = JOB_TASK;
        task->recorded = (struct curve){0};
        task->speed_permille = 100;
    }
    scene.outside_mib = 30;
    ck_assert_str_eq(decide_suspensions(), "z.");
}
END_TEST

START_TEST(whatever_the_mix_some_job_goes_on)
{
    struct rng rng = rng_seeded(1);
    for (int round = 0; round < 5000; round++) {
        scene_reset();
        uint64_t count = 1 + rng_below(&rng, 6);
        for (uint64_t i = 0; i < count; i++) {
            struct policy_job *job = add_runner((uint32_t)rng_below(&rng, 1200 / count));
            job->flags = rng_one_in(&rng, 4) ? JOB_RESTARTABLE : JOB_TASK;
            job->recorded.duration_ms *= rng_one_in(&rng, 4);
            job->speed_permille = rng_one_in(&rng, 4) ? 1000 : 100;
            job->steady_ms = rng_one_in(&rng, 4) ? 2000 : 0;
            job->cap_bytes = rng_one_in(&rng, 4) ? 500 * MIB : UNKNOWN;
        }
        scene.outside_mib = rng_below(&rng, 500);
        decide();
        bool goes_on = false;
        for (uint64_t i = 0; i < count; i++)
            goes_on |= !scene.verdicts[i].must_suspend;
        ck_assert(goes_on);
    }
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("suspension");
    TCase *tests = scene_add_case(suite, "suspension");
    tcase_add_test(tests, on_crowded_cpus_only_as_many_grow_as_could_each_have_a_turn);
    tcase_add_test(tests, a_task_that_grows_into_the_reserve_waits_for_one_that_may_soon_end);
    tcase_add_test(tests, unknown_tasks_that_wake_together_grow_in_turn);
    tcase_add_test(tests, the_largest_task_goes_on_though_crowded_cpus_leave_room_for_only_one);
    tcase_add_test(tests, whatever_the_mix_some_job_goes_on);
    return suite;
}
