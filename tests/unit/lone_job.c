/* The policy for a job that runs alone, and for what one job may do. */
#include "policy/lone_job.h"
#include "base/number.h"
#include "policy/job_room.h"
#include "unit.h"

/* A job under a limit of 1000 MiB, beside this much memory that is not its own. */
static struct lone_view view_of(uint64_t held_mib, uint64_t outside_mib)
{
    return (struct lone_view){
        .limit_bytes = 1000 * MIB,
        .headroom_bytes = (1000 - held_mib - outside_mib) * MIB,
        .cap_bytes = UNKNOWN,
        .reserve_bytes = 50 * MIB,
        .held_bytes = held_mib * MIB,
    };
}

static enum lone_order order_for(struct lone_view view)
{
    return lone_job_decide(&view).order;
}

START_TEST(a_job_that_fills_the_limit_by_itself_carries_on_or_goes_leaner)
{
    struct lone_view view = view_of(975, 20);
    ck_assert_int_eq(order_for(view), LONE_CARRY_ON);
    view.has_leaner_retry = true;
    ck_assert_int_eq(order_for(view), LONE_GO_LEANER);
}
END_TEST

START_TEST(a_job_that_grows_fast_is_ended_sooner_and_looked_at_in_time)
{
    struct lone_view view = view_of(800, 20);
    view.has_leaner_retry = true;
    ck_assert_int_eq(order_for(view), LONE_CARRY_ON);
    ck_assert_uint_le(lone_job_decide(&view).next_look_ms * LONE_GROWTH_BYTES_PER_MS,
                      view.headroom_bytes);
    view.growth_bytes_per_s = 8000 * MIB;
    ck_assert_int_eq(order_for(view), LONE_GO_LEANER);
}
END_TEST

START_TEST(it_makes_way_for_outside_memory_unless_that_was_waited_for_in_vain)
{
    ck_assert_int_eq(order_for(view_of(300, 600)), LONE_CARRY_ON);
    ck_assert_int_eq(order_for(view_of(1, 980)), LONE_CARRY_ON);
    ck_assert_int_eq(order_for(view_of(380, 600)), LONE_CARRY_ON); /* it may yet fit */
    struct lone_view view = view_of(395, 600);
    ck_assert_int_eq(order_for(view), LONE_MAKE_WAY);
    view.lasting_bytes = 590 * MIB;
    ck_assert_int_eq(order_for(view), LONE_CARRY_ON);
}
END_TEST

START_TEST(nor_for_its_ancestors_nor_for_idle_programs_if_it_can_be_spilled)
{
    struct lone_view view = view_of(395, 600);
    view.idle_bytes = 590 * MIB;
    ck_assert_int_eq(order_for(view), LONE_MAKE_WAY);
    view.can_spill = true;
    ck_assert_int_eq(order_for(view), LONE_SPILL);
    view = view_of(395, 600);
    view.fixed_bytes = 590 * MIB;
    view.older_neighbour_count = 1;
    ck_assert_int_eq(order_for(view), LONE_CARRY_ON);
}
END_TEST

START_TEST(of_two_neighbours_only_the_younger_makes_way)
{
    struct lone_view older = view_of(490, 490), younger = older;
    older.younger_neighbour_count = younger.older_neighbour_count = 1;
    ck_assert_int_eq(order_for(older), LONE_CARRY_ON);
    ck_assert_int_eq(order_for(younger), LONE_MAKE_WAY);
    struct lone_view beside_small = view_of(960, 20);
    beside_small.older_neighbour_count = 1;
    ck_assert_int_eq(order_for(beside_small), LONE_CARRY_ON);
}
END_TEST

static enum lone_wait_end check_at(struct lone_wait *wait, uint64_t elapsed_ms,
                                   uint64_t outside_mib)
{
    struct lone_view view = view_of(0, outside_mib);
    wait->elapsed_ms = elapsed_ms;
    return lone_job_check_wait(&view, wait);
}

START_TEST(a_wait_for_outside_memory_ends_when_it_goes_or_the_time_is_up)
{
    struct lone_wait wait = {380 * MIB, 600 * MIB, .pause_ms = 2000};
    ck_assert_int_eq(check_at(&wait, 5000, 600), LONE_KEEP_WAITING);
    ck_assert_int_eq(check_at(&wait, 5600, 100), LONE_HAS_ROOM);
    ck_assert_int_eq(check_at(&wait, OUTSIDE_WAIT_MS, 600), LONE_TIME_IS_UP);
}
END_TEST

START_TEST(memory_that_went_with_the_job_must_stay_free_for_its_pause)
{
    struct lone_wait wait = {380 * MIB, 600 * MIB, .pause_ms = 2000};
    ck_assert_int_eq(check_at(&wait, 20, 10), LONE_KEEP_WAITING);
    ck_assert_int_eq(check_at(&wait, 1900, 10), LONE_KEEP_WAITING);
    /* The other guard's pause may have been shorter. */
    ck_assert_int_eq(check_at(&wait, 2100, _i ? 40 : 10), _i ? LONE_KEEP_WAITING : LONE_HAS_ROOM);
}
END_TEST

START_TEST(a_wait_for_neighbours_lasts_while_an_older_one_leaves_no_room)
{
    struct lone_view view = view_of(0, 600);
    struct lone_wait wait = {380 * MIB, 600 * MIB, true, .elapsed_ms = 10 * OUTSIDE_WAIT_MS};
    ck_assert_int_eq(lone_job_check_wait(&view, &wait), LONE_HAS_ROOM);
    view.older_neighbour_count = 1;
    ck_assert_int_eq(lone_job_check_wait(&view, &wait), LONE_KEEP_WAITING);
    wait.elapsed_ms = NEIGHBOUR_WAIT_MS;
    ck_assert_int_eq(lone_job_check_wait(&view, &wait), LONE_TIME_IS_UP);
    wait.reached_bytes = 100 * MIB;
    ck_assert_int_eq(lone_job_check_wait(&view, &wait), LONE_HAS_ROOM);
}
END_TEST

START_TEST(tokens_need_room_and_an_announcement_needs_plenty)
{
    struct policy_job job = {.cap_bytes = UNKNOWN, .held_bytes = GIB, .job_memory_bytes = 6 * GIB};
    struct job_room room = {.headroom_bytes = 5 * GIB, .other_running_count = 1};
    ck_assert(job_room_allows_announcing(&room, &job));
    job.ticket = 2;
    struct policy_job other = {.flags = JOB_RESTARTABLE, .job_memory_bytes = 6 * GIB, .ticket = 3};
    job_room_count_growth(&room, &job, &other);
    ck_assert(job_room_allows_announcing(&room, &job));
    other.ticket = 1;
    job_room_count_growth(&room, &job, &other);
    room.headroom_bytes = 10 * GIB;
    ck_assert(!job_room_allows_announcing(&room, &job) && job_room_allows_tokens(&room, &job));
    job.recorded = (struct curve){1000, {GIB / KIB}};
    ck_assert(job_room_allows_announcing(&room, &job));
    other = (struct policy_job){.job_memory_bytes = 6 * GIB, .ticket = 3};
    job_room_count_growth(&room, &job, &other);
    ck_assert(!job_room_allows_announcing(&room, &job));
    room.other_waiting_count = 1;
    ck_assert(!job_room_allows_tokens(&room, &job));
    room.other_waiting_count = 0;
    job.cap_bytes = 2 * GIB;
    ck_assert(!job_room_allows_tokens(&room, &job));
}
END_TEST

static struct lone_view spillable_view_of(uint64_t held_mib, uint64_t outside_mib)
{
    struct lone_view view = view_of(held_mib, outside_mib);
    view.can_spill = true;
    return view;
}

START_TEST(a_burst_far_below_the_limit_is_no_reason_to_spill_unless_a_kill_is_fatal)
{
    struct lone_view view = spillable_view_of(600, 20);
    view.growth_bytes_per_s = 20 * GIB;
    ck_assert_int_eq(order_for(view), LONE_CARRY_ON);
    view.kills_whole_group = true;
    ck_assert_int_eq(order_for(view), LONE_SPILL);
}
END_TEST

START_TEST(a_job_may_use_most_of_the_reserve_before_it_is_spilled_unless_a_kill_is_fatal)
{
    struct lone_view view = spillable_view_of(960, 20);
    ck_assert_int_eq(order_for(view), LONE_CARRY_ON);
    view.kills_whole_group = true;
    ck_assert_int_eq(order_for(view), LONE_SPILL);
    ck_assert_int_eq(order_for(spillable_view_of(975, 20)), LONE_SPILL);
}
END_TEST

START_TEST(spilling_comes_after_fewer_workers_waiting_and_swap)
{
    struct lone_view view = spillable_view_of(975, 20);
    view.has_leaner_retry = true;
    ck_assert_int_eq(order_for(view), LONE_GO_LEANER);
    ck_assert_int_eq(order_for(spillable_view_of(495, 500)), LONE_MAKE_WAY);
    view = spillable_view_of(975, 20);
    view.can_swap = true;
    ck_assert_int_eq(order_for(view), LONE_CARRY_ON);
}
END_TEST

START_TEST(a_job_that_has_just_fitted_before_is_spilled_only_if_it_has_grown)
{
    struct lone_view view = spillable_view_of(975, 20);
    view.recorded_bytes = 977 * MIB;
    ck_assert_int_eq(order_for(view), LONE_CARRY_ON);
    ck_assert_uint_eq(lone_job_decide(&view).next_look_ms, LONE_MIN_LOOK_MS);
    view.recorded_bytes = 970 * MIB;
    ck_assert_int_eq(order_for(view), LONE_SPILL);
}
END_TEST

START_TEST(a_job_is_thrashing_after_five_minutes_of_paging_with_next_to_no_work)
{
    struct thrashing slow = {0}, stuck = {0};
    for (int second = 1; second <= 600; second++)
        ck_assert(!thrashing_add(&slow, 900, 100));
    for (int second = 1; second <= 300; second++)
        ck_assert(thrashing_add(&stuck, 1000, 5) == (second == 300));
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("lone_job");
    TCase *tests = unit_add_case(suite, "lone_job");
    tcase_add_test(tests, a_job_that_fills_the_limit_by_itself_carries_on_or_goes_leaner);
    tcase_add_test(tests, a_job_that_grows_fast_is_ended_sooner_and_looked_at_in_time);
    tcase_add_test(tests, it_makes_way_for_outside_memory_unless_that_was_waited_for_in_vain);
    tcase_add_test(tests, nor_for_its_ancestors_nor_for_idle_programs_if_it_can_be_spilled);
    tcase_add_loop_test(tests, memory_that_went_with_the_job_must_stay_free_for_its_pause, 0, 2);
    tcase_add_test(tests, of_two_neighbours_only_the_younger_makes_way);
    tcase_add_test(tests, a_wait_for_outside_memory_ends_when_it_goes_or_the_time_is_up);
    tcase_add_test(tests, a_wait_for_neighbours_lasts_while_an_older_one_leaves_no_room);
    tcase_add_test(tests, tokens_need_room_and_an_announcement_needs_plenty);
    tcase_add_test(tests, a_burst_far_below_the_limit_is_no_reason_to_spill_unless_a_kill_is_fatal);
    tcase_add_test(tests,
                   a_job_may_use_most_of_the_reserve_before_it_is_spilled_unless_a_kill_is_fatal);
    tcase_add_test(tests, spilling_comes_after_fewer_workers_waiting_and_swap);
    tcase_add_test(tests, a_job_that_has_just_fitted_before_is_spilled_only_if_it_has_grown);
    tcase_add_test(tests, a_job_is_thrashing_after_five_minutes_of_paging_with_next_to_no_work);
    return suite;
}
