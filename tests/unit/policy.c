/* The interval, and what holds for any view at all. */
#include "rng.h"
#include "scene.h"

#include <string.h>

START_TEST(with_memory_to_spare_all_start_and_ticks_are_rare)
{
    scene.view.limit_bytes = 4096 * GIB;
    scene.view.cpus = 2;
    for (int i = 0; i < POLICY_MAX_JOBS; i++)
        add_unknown();
    ck_assert_uint_eq(strspn(decide(), "S"), POLICY_MAX_JOBS);
    ck_assert_uint_ge(scene.interval_ms, 1000);
}
END_TEST

START_TEST(no_growth_can_use_up_the_headroom_between_two_ticks)
{
    scene.view.cpus = 2;
    add_runner(10);
    add_runner(10);
    for (scene.outside_mib = 0; scene.outside_mib < 920; scene.outside_mib += 10) {
        ck_assert_str_eq(decide(), "..");
        ck_assert_uint_lt(scene.interval_ms * (4 * MIB), scene.view.headroom_bytes);
    }
}
END_TEST

START_TEST(many_jobs_are_not_sampled_faster_than_the_cpus_allow)
{
    scene.view.cpus = 2;
    for (int i = 0; i < 94; i++)
        add_runner(10);
    ck_assert_uint_eq(strspn(decide(), "."), 94);
    ck_assert_uint_ge(scene.interval_ms, 20);
}
END_TEST

START_TEST(a_waiter_starts_when_room_appears_without_an_event)
{
    add_runner(100);
    add_waiter(400);
    scene.outside_mib = 600;
    ck_assert_str_eq(decide(), ".m");
    ck_assert_str_eq(decide_after(1), ".m");
    scene.outside_mib = 0;
    /* The running job may have freed that room itself, until a later sample says otherwise. */
    for (int sample = 0; sample < 2; sample++) {
        ck_assert_str_eq(decide_after(250), ".m");
        scene.jobs[0].sampled_ms = scene.view.now_ms + 1;
    }
    ck_assert_str_eq(decide_after(250), ".S");
}
END_TEST

static void scramble(struct rng *rng, void *memory, size_t bytes, uint64_t odds)
{
    for (size_t at = 0; at + sizeof(uint32_t) <= bytes; at += sizeof(uint32_t)) {
        uint32_t word = rng_one_in(rng, 4) ? UINT32_MAX : (uint32_t)rng_any_magnitude(rng);
        if (rng_one_in(rng, odds))
            memcpy((char *)memory + at, &word, sizeof word);
    }
}

static uint64_t any_figure(struct rng *rng)
{
    return rng_one_in(rng, 4) ? UNKNOWN - rng_below(rng, 2) : rng_any_magnitude(rng);
}

static void set_garbage_scene(struct rng *rng)
{
    scene_reset();
    uint64_t odds = 1 + rng_below(rng, 30);
    for (uint64_t left = rng_below(rng, rng_one_in(rng, 20) ? POLICY_MAX_JOBS : 12); left--;) {
        uint32_t mib = (uint32_t)rng_below(rng, 600);
        struct policy_job *job = rng_one_in(rng, 2) ? add_runner(mib) : add_waiter(mib);
        job->flags ^= rng_one_in(rng, 4) ? rng_below(rng, 16) : 0;
        job->cap_bytes = rng_one_in(rng, 2) ? UNKNOWN : any_figure(rng);
        job->job_memory_bytes = any_figure(rng);
        job->recorded.duration_ms *= rng_one_in(rng, 2);
        scramble(rng, job, sizeof *job, odds);
    }
    for (uint64_t left = rng_below(rng, POLICY_MAX_FAMILIES); left--;)
        add_finished(left, ramp(1000, 0, 100));
    scramble(rng, scene.families, scene.view.family_count * sizeof *scene.families, odds);
    scramble(rng, &scene.state, sizeof scene.state, odds);
    scene.view.now_ms = any_figure(rng);
    scene.view.limit_bytes = any_figure(rng);
    scene.view.headroom_bytes = any_figure(rng);
    scene.view.free_pids = any_figure(rng);
    scene.view.cpus = any_figure(rng);
}

static bool is_lawful(const struct policy_job *job, const struct policy_verdict *verdict)
{
    bool obeys = !(job->flags & JOB_STOPPED);
    if (verdict->order == ORDER_START)
        return obeys && job->state == JOB_WAITING;
    if (verdict->order == ORDER_EVICT)
        return obeys && job->state == JOB_RUNNING && job->flags & JOB_RESTARTABLE;
    return verdict->order == ORDER_NONE && verdict->wait_reason <= WAIT_CPU;
}

START_TEST(garbage_gives_only_orders_that_can_be_obeyed)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < 500; round++) {
        set_garbage_scene(&rng);
        uint32_t interval_ms = policy_decide(&scene.view, &scene.state, scene.verdicts);
        bool lawful = true;
        bool any_ran = false;
        bool any_runs = false;
        for (size_t i = 0; i < scene.view.job_count; i++) {
            lawful &= is_lawful(&scene.jobs[i], &scene.verdicts[i]);
            any_ran |= scene.jobs[i].state == JOB_RUNNING;
            any_runs |= scene.verdicts[i].order != ORDER_EVICT &&
                        (scene.jobs[i].state == JOB_RUNNING || scene.jobs[i].state == JOB_DYING);
        }
        ck_assert(lawful && (any_runs || !any_ran));
        ck_assert(interval_ms >= 1 && interval_ms <= 1000);
    }
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("policy");
    TCase *all = scene_add_case(suite, "policy");
    tcase_add_test(all, with_memory_to_spare_all_start_and_ticks_are_rare);
    tcase_add_test(all, no_growth_can_use_up_the_headroom_between_two_ticks);
    tcase_add_test(all, many_jobs_are_not_sampled_faster_than_the_cpus_allow);
    tcase_add_test(all, a_waiter_starts_when_room_appears_without_an_event);
    tcase_add_loop_test(all, garbage_gives_only_orders_that_can_be_obeyed, 0, 8);
    return suite;
}
