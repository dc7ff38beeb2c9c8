/* One view for the policy to decide on, under a limit of 1000 MiB with 50 MiB in reserve. */
#pragma once

#include "base/number.h"
#include "base/size.h"
#include "policy/policy.h"
#include "unit.h"

static struct {
    struct policy_view view;
    struct policy_state state;
    struct policy_job jobs[POLICY_MAX_JOBS];
    struct policy_verdict verdicts[POLICY_MAX_JOBS];
    struct family families[POLICY_MAX_FAMILIES];
    uint64_t outside_mib;
    uint32_t interval_ms;
} scene;

static inline void scene_reset(void)
{
    scene.state = (struct policy_state){0};
    scene.outside_mib = 0;
    scene.view = (struct policy_view){.now_ms = 1000000,
                                      .limit_bytes = 1000 * MIB,
                                      .free_pids = UNKNOWN,
                                      .cpus = 64,
                                      .jobs = scene.jobs,
                                      .families = scene.families};
}

/* Goes in a straight line from one size to another. */
static inline struct curve ramp(uint32_t duration_ms, uint32_t from_mib, uint32_t to_mib)
{
    struct curve curve = {.duration_ms = duration_ms};
    for (uint32_t i = 0; i < CURVE_BUCKETS; i++)
        curve.peak_kib[i] = from_mib * 1024 + (to_mib - from_mib) * 1024 / CURVE_BUCKETS * (i + 1);
    return curve;
}

/* A job of which nothing is known. */
static inline struct policy_job *add_unknown(void)
{
    size_t index = scene.view.job_count++;
    scene.jobs[index] = (struct policy_job){.state = JOB_WAITING,
                                            .flags = JOB_RESTARTABLE,
                                            .ticket = index + 1,
                                            .family_key = 1,
                                            .compiler_key = 1,
                                            .job_memory_bytes = 6 * GIB,
                                            .reserve_bytes = 50 * MIB,
                                            .cap_bytes = UNKNOWN};
    return &scene.jobs[index];
}

/* A job that held this much for 16 s the last time. */
static inline struct policy_job *add_waiter(uint32_t mib)
{
    struct policy_job *job = add_unknown();
    job->recorded = ramp(16000, mib, mib);
    return job;
}

/* The same, a second into its run. */
static inline struct policy_job *add_runner(uint32_t mib)
{
    struct policy_job *job = add_waiter(mib);
    job->state = JOB_RUNNING;
    job->started_ms = scene.view.now_ms - 1000;
    job->sampled_ms = scene.view.now_ms;
    job->held_bytes = mib * MIB;
    job->observed = ramp(1000, mib, mib);
    job->speed_permille = job->cpu_permille = 1000;
    job->process_count = 4;
    return job;
}

static inline void add_finished(uint64_t family_key, struct curve curve)
{
    struct family *family = &scene.families[scene.view.family_count++];
    *family = (struct family){.key = family_key, .compiler_key = 1};
    family_learn(family, &curve);
}

/* Decides after some time, and returns a letter for each job: S to start, E to be evicted, a dot
 * for nothing, or why it waits: memory, cap, turn, alone, pids, busy CPUs. */
static inline const char *decide_after(uint64_t elapsed_ms)
{
    static char letters[POLICY_MAX_JOBS + 1];
    uint64_t used_bytes = scene.outside_mib * MIB;
    for (size_t i = 0; i < scene.view.job_count; i++)
        used_bytes += scene.jobs[i].held_bytes;
    scene.view.now_ms += elapsed_ms;
    scene.view.headroom_bytes =
        scene.view.limit_bytes == UNKNOWN ? UNKNOWN : sub_u64(scene.view.limit_bytes, used_bytes);
    scene.interval_ms = policy_decide(&scene.view, &scene.state, scene.verdicts);
    for (size_t i = 0; i < scene.view.job_count; i++) {
        const struct policy_verdict *verdict = &scene.verdicts[i];
        letters[i] = verdict->order ? ".SE"[verdict->order] : ".mctapb"[verdict->wait_reason];
    }
    letters[scene.view.job_count] = '\0';
    return letters;
}

/* Decides afresh, as if no decision had been made before. */
static inline const char *decide(void)
{
    scene.state = (struct policy_state){0};
    return decide_after(0);
}

static inline TCase *scene_add_case(Suite *suite, const char *name)
{
    TCase *test_case = unit_add_case(suite, name);
    tcase_add_checked_fixture(test_case, scene_reset, NULL);
    return test_case;
}
