#include "plan/plan.h"

#include "base/number.h"
#include "plan/build_tool.h"
#include "plan/limit.h"
#include "plan/pools.h"
#include "tools/jobserver.h"

#include <inttypes.h>

#define NINJA_JOBS_OVER_CPUS 2  /* ninja's own default */
#define INDUCTOR_MAX_THREADS 32 /* Inductor's own ceiling, which we must not raise */
#define MAX_USER_COUNT INT32_MAX

uint64_t plan_jobs_by_memory(uint64_t headroom_bytes, uint64_t job_memory_bytes,
                             uint64_t nvcc_threads, bool gate_on)
{
    if (headroom_bytes == UNKNOWN)
        return UNKNOWN;
    uint64_t job_bytes = max_u64(1, mul_u64(job_memory_bytes, nvcc_threads));
    return min_u64(mul_u64(headroom_bytes, gate_on ? PEAK_OVER_MEAN : 1) / job_bytes, UNKNOWN - 1);
}

static uint64_t users_count(const struct plan_input *input, const char *name)
{
    uint64_t count = number_parse(variables_users_value(input->environment, name));
    return count >= 1 && count <= MAX_USER_COUNT ? count : UNKNOWN;
}

static uint64_t within_ceilings(const struct plan_input *input, const struct plan *plan,
                                uint64_t jobs)
{
    return max_u64(1, min_u64(jobs, min_u64(input->settings->max_jobs, plan->jobs_by_pids)));
}

static void count_jobs(const struct plan_input *input, struct plan *plan)
{
    const struct settings *settings = input->settings;
    uint64_t free_pids = input->machine->free_pids;
    plan->memory = limit_binding(input->machine, settings, input->environment);
    struct memory_bound confined = limit_confined(settings);
    if (confined.headroom_bytes < plan->memory.headroom_bytes)
        plan->memory = confined;
    plan->cpus = limit_cpus(input->machine, settings);
    plan->nvcc_threads = known_or(users_count(input, "NVCC_THREADS"), settings->nvcc_threads);
    plan->jobs_by_pids = free_pids == UNKNOWN ? UNKNOWN : free_pids / PIDS_PER_JOB;
    plan->jobs_by_memory =
        plan_jobs_by_memory(plan->memory.headroom_bytes, settings->job_memory_bytes,
                            plan->nvcc_threads, input->gate == GATE_ON);
    plan->jobs = plan->jobs_by_memory == UNKNOWN
                     ? UNKNOWN
                     : within_ceilings(input, plan, min_u64(plan->jobs_by_memory, plan->cpus));
}

static void inject(const struct plan_input *input, struct plan *plan, const char *name,
                   uint64_t count)
{
    variables_inject(&plan->variables, input->environment, name, count);
}

/* Without the gate, only a count holds back the tools that ignore MAX_JOBS. */
static void cap_other_tools(const struct plan_input *input, struct plan *plan)
{
    uint64_t jobs =
        input->gate == GATE_ON ? UNKNOWN : known_or(users_count(input, "MAX_JOBS"), plan->jobs);
    inject(input, plan, "CARGO_BUILD_JOBS", jobs);
    inject(input, plan, "GRPC_PYTHON_BUILD_EXT_COMPILER_JOBS", jobs);
    inject(input, plan, "UV_CONCURRENT_BUILDS", jobs == UNKNOWN ? UNKNOWN : 1);
    /* It becomes a -j, which would make a serial make parallel, or turn a jobserver off. */
    bool cmake_runs_ninja =
        input->builds_ninja_tree || build_tool_is_python_installer(input->command);
    bool safe = cmake_runs_ninja && !jobserver_is_offered(input->environment);
    inject(input, plan, "CMAKE_BUILD_PARALLEL_LEVEL", safe ? jobs : UNKNOWN);
}

static void size_pools(const struct plan_input *input, struct plan *plan)
{
    static const char *const ONE_PER_CPU[] = {"OMP_NUM_THREADS", "MKL_NUM_THREADS",
                                              "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"};
    inject(input, plan, POOL_VARIABLE,
           pool_size(plan->cpus, POOL_THREADS_PER_CPU, POOL_MAX_THREADS));
    for (size_t i = 0; i < COUNT_OF(ONE_PER_CPU); i++)
        inject(input, plan, ONE_PER_CPU[i], plan->cpus);
    inject(input, plan, "TORCHINDUCTOR_COMPILE_THREADS", min_u64(plan->cpus, INDUCTOR_MAX_THREADS));
}

static void choose_variables(const struct plan_input *input, struct plan *plan)
{
    /* Packages divide or multiply one by the other, so half a choice cannot be completed. */
    bool user_chose = variables_users_value(input->environment, "MAX_JOBS") != NULL;
    inject(input, plan, "MAX_JOBS", plan->jobs);
    inject(input, plan, "NVCC_THREADS", user_chose ? UNKNOWN : input->settings->nvcc_threads);
    cap_other_tools(input, plan);
    if (input->settings->pools)
        size_pools(input, plan);
    variables_record(&plan->variables, input->environment);
    if (input->shim || !input->settings->preload)
        variables_preload(&plan->variables, input->environment, input->shim);
}

static enum ninja_choice choose_for_ninja(const struct plan_input *input, const struct plan *plan)
{
    if (!build_tool_is_ninja(input->command))
        return NINJA_NOT_RUN;
    if (build_tool_ninja_has_jobs(input->command))
        return NINJA_HAS_OWN_JOBS;
    if (jobserver_is_offered(input->environment))
        return NINJA_HAS_JOBSERVER;
    if (users_count(input, "MAX_JOBS") != UNKNOWN)
        return NINJA_FROM_USER;
    if (plan->jobs == UNKNOWN)
        return NINJA_NO_COUNT;
    return input->gate == GATE_ON ? NINJA_FROM_CPUS : NINJA_FROM_PLAN;
}

static uint64_t ninja_jobs(const struct plan_input *input, const struct plan *plan)
{
    switch (plan->ninja) {
    case NINJA_FROM_USER:
        return users_count(input, "MAX_JOBS");
    case NINJA_FROM_PLAN:
        return plan->jobs;
    case NINJA_FROM_CPUS:
        return within_ceilings(input, plan, add_u64(plan->cpus, NINJA_JOBS_OVER_CPUS));
    default:
        return UNKNOWN;
    }
}

void plan_make(const struct plan_input *input, struct plan *plan)
{
    *plan = (struct plan){0};
    count_jobs(input, plan);
    if (input->gate != GATE_DISABLED) {
        choose_variables(input, plan);
        plan->ninja = choose_for_ninja(input, plan);
    }
    uint64_t jobs = ninja_jobs(input, plan);
    for (size_t i = 0; input->command[i]; i++) {
        words_add(&plan->command, input->command[i]);
        if (i == 0 && jobs != UNKNOWN)
            words_take(&plan->command, text_format("-j%" PRIu64, jobs));
    }
}

void plan_free(struct plan *plan)
{
    variables_free(&plan->variables);
    words_free(&plan->command);
}
