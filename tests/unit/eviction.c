#include "scene.h"

#include <string.h>

START_TEST(the_last_started_go_and_no_more_than_needed)
{
    add_runner(500);
    add_runner(400);
    add_runner(20);
    add_runner(20);
    ck_assert_str_eq(decide(), "....");
    scene.outside_mib = 20;
    ck_assert_str_eq(decide(), "...E");
    scene.outside_mib = 40;
    ck_assert_str_eq(decide(), "..EE");
}
END_TEST

START_TEST(the_oldest_stays_though_it_started_last_if_it_was_restarted_often)
{
    scene.outside_mib = 1000;
    add_runner(10)->started_ms += 900;
    add_runner(10);
    add_runner(10);
    ck_assert_str_eq(decide(), "E.E");
    scene.jobs[0].restart_count = MAX_RESTARTS;
    ck_assert_str_eq(decide(), ".EE");
}
END_TEST

START_TEST(the_job_that_loses_least_goes_first)
{
    add_runner(330);
    add_runner(330)->started_ms += 900;
    add_runner(330);
    ck_assert_str_eq(decide(), ".E.");
}
END_TEST

START_TEST(what_jobs_have_in_swap_is_not_free)
{
    add_runner(400);
    struct policy_job *job = add_runner(400);
    ck_assert_str_eq(decide(), "..");
    job->swapped_bytes = 160 * MIB;
    ck_assert_str_eq(decide(), ".E");
}
END_TEST

START_TEST(a_lone_job_stays)
{
    add_runner(999);
    add_waiter(10);
    ck_assert_str_eq(decide(), ".m");
}
END_TEST

START_TEST(dying_memory_is_room_on_its_way)
{
    add_runner(400);
    add_runner(400);
    struct policy_job *dying = add_runner(190);
    dying->state = JOB_DYING;
    ck_assert_str_eq(decide(), "...");
    dying->flags |= JOB_STOPPED;
    ck_assert_str_eq(decide(), ".E.");
}
END_TEST

START_TEST(a_slow_death_is_awaited_only_while_the_headroom_lasts)
{
    struct policy_job *grower = add_runner(400);
    add_runner(400);
    add_runner(160)->state = JOB_DYING;
    scene.state.evicted_ms = scene.view.now_ms;
    for (int tick = 0; tick < 20; tick++)
        ck_assert_str_eq(decide_after(5), "...");
    grower->held_bytes += 5 * MIB;
    ck_assert_str_eq(decide_after(5), ".E.");
}
END_TEST

START_TEST(the_oldest_gives_way_to_a_job_that_cannot_be_restarted)
{
    struct policy_job *oldest = add_runner(490);
    add_runner(490)->flags = 0;
    ck_assert_str_eq(decide(), "E.");
    oldest->flags = 0;
    ck_assert_str_eq(decide(), "..");
}
END_TEST

START_TEST(a_job_gives_way_to_an_older_sleeper_but_not_for_ever)
{
    struct policy_job *sleeper = add_runner(600);
    struct policy_job *job = add_runner(390);
    sleeper->idle_ms = 5000;
    ck_assert_str_eq(decide(), ".E");
    job->restart_count = 100;
    ck_assert_str_eq(decide(), "E.");
    sleeper->flags |= JOB_STOPPED;
    ck_assert_str_eq(decide(), "..");
}
END_TEST

START_TEST(sleepers_give_way_to_another_process)
{
    add_runner(300)->idle_ms = 5000;
    add_runner(300)->idle_ms = 5000;
    scene.outside_mib = 400;
    ck_assert_str_eq(decide(), ".E");
    scene.outside_mib = 1000;
    ck_assert_str_eq(decide(), ".E");
}
END_TEST

START_TEST(a_younger_sleeper_goes_and_the_live_job_stays)
{
    add_runner(300);
    add_runner(300)->idle_ms = 5000;
    scene.outside_mib = 1000;
    scene.jobs[0].reserve_bytes = 290 * MIB;
    scene.jobs[0].cap_bytes = scene.jobs[1].cap_bytes = 400 * MIB;
    ck_assert_str_eq(decide(), ".E");
}
END_TEST

START_TEST(fast_growth_evicts_before_the_reserve_is_reached)
{
    add_runner(400);
    struct policy_job *job = add_runner(300);
    ck_assert_str_eq(decide(), "..");
    job->held_bytes = 500 * MIB;
    ck_assert_str_eq(decide_after(50), ".E");
    for (int tick = 0; tick < 20; tick++)
        decide_after(5);
    ck_assert_str_eq(decide_after(5), "..");
}
END_TEST

START_TEST(late_decisions_make_evictions_earlier)
{
    add_runner(400);
    struct policy_job *job = add_runner(400);
    ck_assert_str_eq(decide(), "..");
    for (int tick = 0; tick < 25; tick++) {
        job->held_bytes += 4 * MIB;
        ck_assert_str_eq(decide_after(10), "..");
    }
    job->held_bytes = 400 * MIB;
    ck_assert_str_eq(decide(), "..");
    job->held_bytes = 500 * MIB;
    ck_assert_str_eq(decide_after(250), ".E");
}
END_TEST

START_TEST(the_growth_that_evicted_a_job_keeps_it_waiting)
{
    struct policy_job *grower = add_runner(400);
    add_waiter(20);
    ck_assert_str_eq(decide(), ".S");
    grower->held_bytes = 700 * MIB;
    ck_assert_str_eq(decide_after(20), ".m");
}
END_TEST

START_TEST(steady_growth_evicts_while_the_headroom_would_outlast_a_stall)
{
    add_runner(300);
    struct policy_job *job = add_runner(100);
    while (strcmp(decide_after(3), "..") == 0)
        job->held_bytes += 3 * MIB;
    ck_assert_uint_ge(scene.view.headroom_bytes, 80 * MIB);
}
END_TEST

START_TEST(pressure_stands_in_for_a_limit_that_cannot_be_read)
{
    for (int i = 0; i < 3; i++)
        add_runner(100);
    ck_assert_str_eq(decide(), "...");
    scene.view.stall_us += 50000;
    ck_assert_str_eq(decide_after(1000), "...");
    scene.view.stall_us += 500000;
    ck_assert_str_eq(decide_after(1000), "..E");
    scene.view.job_count--;
    add_waiter(100);
    ck_assert_str_eq(decide_after(1000), "..m");
    for (int period = 0; period < 3; period++) {
        decide_after(15000);
        scene.jobs[0].sampled_ms = scene.jobs[1].sampled_ms = scene.view.now_ms + 1;
    }
    ck_assert_str_eq(decide_after(1000), "..S");
}
END_TEST

START_TEST(a_new_cap_is_not_taken_for_growth)
{
    add_runner(400);
    add_runner(400);
    ck_assert_str_eq(decide(), "..");
    add_waiter(1)->cap_bytes = 10 * MIB;
    ck_assert_str_eq(decide_after(1), "..S");
}
END_TEST

START_TEST(a_small_job_may_run_beside_a_sleeper_that_is_over_the_cap)
{
    add_runner(600)->idle_ms = 5000;
    add_runner(1);
    scene.jobs[0].cap_bytes = scene.jobs[1].cap_bytes = 500 * MIB;
    ck_assert_str_eq(decide(), "..");
    scene.jobs[0].idle_ms = 0;
    ck_assert_str_eq(decide(), "..");
    scene.jobs[1].held_bytes = 30 * MIB;
    ck_assert_str_eq(decide(), ".E");
}
END_TEST

START_TEST(a_cap_is_enforced_on_its_own_jobs)
{
    scene.view.limit_bytes = UNKNOWN;
    for (int i = 0; i < 4; i++)
        add_runner(200)->cap_bytes = 500 * MIB;
    add_runner(200);
    add_runner(200)->cap_bytes = 100 * MIB;
    ck_assert_str_eq(decide(), "..EE..");
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("eviction");
    TCase *all = scene_add_case(suite, "eviction");
    tcase_add_test(all, the_last_started_go_and_no_more_than_needed);
    tcase_add_test(all, the_oldest_stays_though_it_started_last_if_it_was_restarted_often);
    tcase_add_test(all, the_job_that_loses_least_goes_first);
    tcase_add_test(all, a_lone_job_stays);
    tcase_add_test(all, what_jobs_have_in_swap_is_not_free);
    tcase_add_test(all, dying_memory_is_room_on_its_way);
    tcase_add_test(all, a_slow_death_is_awaited_only_while_the_headroom_lasts);
    tcase_add_test(all, the_oldest_gives_way_to_a_job_that_cannot_be_restarted);
    tcase_add_test(all, a_job_gives_way_to_an_older_sleeper_but_not_for_ever);
    tcase_add_test(all, sleepers_give_way_to_another_process);
    tcase_add_test(all, a_younger_sleeper_goes_and_the_live_job_stays);
    tcase_add_test(all, fast_growth_evicts_before_the_reserve_is_reached);
    tcase_add_test(all, late_decisions_make_evictions_earlier);
    tcase_add_test(all, the_growth_that_evicted_a_job_keeps_it_waiting);
    tcase_add_test(all, steady_growth_evicts_while_the_headroom_would_outlast_a_stall);
    tcase_add_test(all, pressure_stands_in_for_a_limit_that_cannot_be_read);
    tcase_add_test(all, a_new_cap_is_not_taken_for_growth);
    tcase_add_test(all, a_small_job_may_run_beside_a_sleeper_that_is_over_the_cap);
    tcase_add_test(all, a_cap_is_enforced_on_its_own_jobs);
    return suite;
}
