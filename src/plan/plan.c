#include "plan/plan.h"

#include "base/environment.h"
#include "base/number.h"
#include "plan/build_tool.h"
#include "plan/limit.h"
#include "tools/jobserver.h"
#include "tools/nvcc.h"

#include <inttypes.h>
#include <string.h>

#define NINJA_JOBS_OVER_CPUS 2  /* ninja's own default */
#define INDUCTOR_MAX_THREADS 32 /* Inductor's own ceiling, which we must not raise */
/* A test worker lives as long as its suite, so no gate can stagger it. It counts as this part of
 * --job-memory: 1 GiB by default. */
#define TEST_WORKER_DIVISOR 6
#define MAX_USER_COUNT INT32_MAX

uint64_t plan_jobs_by_memory(uint64_t headroom_bytes, uint64_t job_memory_bytes,
                             uint64_t nvcc_threads, bool gate_on)
{
    if (headroom_bytes == UNKNOWN)
        return UNKNOWN;
    uint64_t job_bytes = max_u64(1, mul_u64(job_memory_bytes, nvcc_threads));
    return min_u64(mul_u64(headroom_bytes, gate_on ? GATED_JOB_DIVISOR : 1) / job_bytes,
                   UNKNOWN - 1);
}

static uint64_t users_count(const struct plan_input *input, const char *name)
{
    uint64_t count = number_parse(variables_users_value(input->environment, name));
    return count >= 1 && count <= MAX_USER_COUNT ? count : UNKNOWN;
}

static uint64_t within_ceilings(const struct plan_input *input, const struct plan *plan,
                                uint64_t jobs)
{
    /* Packages turn MAX_JOBS into a -j, which would beat the level that the user gave CMake. */
    jobs = min_u64(jobs, users_count(input, "CMAKE_BUILD_PARALLEL_LEVEL"));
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
    plan->cpus = limit_cpus(input->machine, settings, input->environment);
    plan->nvcc_threads =
        known_or(users_count(input, "NVCC_THREADS"), known_or(settings->nvcc_threads, 1));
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

static bool user_set(const struct plan_input *input, const char *name)
{
    return variables_users_value(input->environment, name) != NULL;
}

/* Whether cargo has a subcommand that takes -j, as its second word, and no -j of its own. */
static bool cargo_takes_jobs(char *const *command)
{
    if (!command[1] || !text_list_has("b build c check clippy doc install r run rustc t test bench",
                                      " ", command[1]))
        return false;
    for (char *const *word = command + 2; *word && strcmp(*word, "--") != 0; word++)
        if (text_starts_with(*word, "--jobs") ||
            ((*word)[0] == '-' && (*word)[1] != '-' && strchr(*word, 'j')))
            return false;
    return true;
}

/* The variable beats cargo's configuration. So it is set only for commands that run cargo where we
 * have looked for that, or in a package that they download; and for a caller that
 * has no command and asks for the variables themselves. */
static void cap_cargo(const struct plan_input *input, struct plan *plan, uint64_t jobs)
{
    static const char VARIABLE[] = "CARGO_BUILD_JOBS";
    const char *name = input->command[0] ? text_basename(input->command[0]) : "";
    bool is_cargo = strcmp(name, "cargo") == 0;
    bool is_known = !*name || is_cargo || strcmp(name, "maturin") == 0 ||
                    build_tool_is_python_installer(input->command);
    if (!is_known || input->config.cargo_has_jobs)
        jobs = UNKNOWN;
    inject(input, plan, VARIABLE, input->config.may_use_sccache ? UNKNOWN : jobs);
    if (input->config.may_use_sccache && is_cargo && cargo_takes_jobs(input->command) &&
        !user_set(input, VARIABLE) && !jobserver_is_offered(input->environment))
        plan->cargo_jobs = jobs;
}

/* ninja ignores a jobserver that is a pipe, and then has nothing but a count to hold it back. */
static bool ninja_has_jobserver(const struct plan_input *input)
{
    return input->gate == GATE_ON ? jobserver_is_offered(input->environment)
                                  : build_tool_offers_fifo(input->environment);
}

/* The variable becomes a -j. That would turn a jobserver off, and unless it is 1 it would make a
 * serial Makefile build parallel. */
static void cap_cmake(const struct plan_input *input, struct plan *plan, uint64_t jobs)
{
    const char *generator = environment_get(input->environment, "CMAKE_GENERATOR");
    bool by_ninja =
        generator ? text_starts_with(generator, "Ninja") : input->config.installs_with_ninja;
    bool safe = input->builds_ninja_tree ||
                (build_tool_is_python_installer(input->command) && (by_ninja || jobs == 1));
    bool has_jobserver = input->builds_ninja_tree || by_ninja
                             ? ninja_has_jobserver(input)
                             : jobserver_is_offered(input->environment);
    inject(input, plan, "CMAKE_BUILD_PARALLEL_LEVEL", safe && !has_jobserver ? jobs : UNKNOWN);
}

/* Without the gate, only a count holds back the tools that ignore MAX_JOBS. */
static void cap_other_tools(const struct plan_input *input, struct plan *plan)
{
    uint64_t jobs =
        input->gate == GATE_ON ? UNKNOWN : known_or(users_count(input, "MAX_JOBS"), plan->jobs);
    cap_cargo(input, plan, jobs);
    inject(input, plan, "GRPC_PYTHON_BUILD_EXT_COMPILER_JOBS", jobs);
    inject(input, plan, "UV_CONCURRENT_BUILDS",
           jobs == UNKNOWN || input->config.uv_has_build_count ? UNKNOWN : 1);
    cap_cmake(input, plan, jobs);
}

static void size_pools(const struct plan_input *input, struct plan *plan)
{
    /* A library falls back on other variables, whose values ours would hide. */
    static const struct {
        const char *name;
        const char *fallbacks[3];
    } ONE_PER_CPU[] = {
        {"OMP_NUM_THREADS", {NULL}},
        {"MKL_NUM_THREADS", {"OMP_NUM_THREADS"}},
        {"OPENBLAS_NUM_THREADS",
         {"OMP_NUM_THREADS", "GOTO_NUM_THREADS", "OPENBLAS_DEFAULT_NUM_THREADS"}},
        {"RAYON_NUM_THREADS", {"RAYON_RS_NUM_CPUS"}},
    };
    inject(input, plan, POOL_VARIABLE,
           pool_size(plan->cpus, POOL_THREADS_PER_CPU, POOL_MAX_THREADS));
    for (size_t i = 0; i < COUNT_OF(ONE_PER_CPU); i++) {
        const char *const *fallbacks = ONE_PER_CPU[i].fallbacks;
        bool chosen = false;
        for (size_t k = 0; k < COUNT_OF(ONE_PER_CPU[i].fallbacks) && fallbacks[k]; k++)
            chosen |= user_set(input, fallbacks[k]);
        inject(input, plan, ONE_PER_CPU[i].name, chosen ? UNKNOWN : plan->cpus);
    }
    uint64_t workers = plan->memory.headroom_bytes /
                       max_u64(1, input->settings->job_memory_bytes / TEST_WORKER_DIVISOR);
    inject(input, plan, "PYTEST_XDIST_AUTO_NUM_WORKERS", max_u64(1, min_u64(workers, plan->cpus)));
    inject(input, plan, "TORCHINDUCTOR_COMPILE_THREADS", min_u64(plan->cpus, INDUCTOR_MAX_THREADS));
}

static void choose_variables(const struct plan_input *input, struct plan *plan)
{
    inject(input, plan, "MAX_JOBS", plan->jobs);
    /* Packages divide or multiply MAX_JOBS by it, so setting it would change what the user chose.
     */
    inject(input, plan, "NVCC_THREADS",
           user_set(input, "MAX_JOBS") ? UNKNOWN : input->settings->nvcc_threads);
    cap_other_tools(input, plan);
    if (input->settings->pools)
        size_pools(input, plan);
    variables_record(&plan->variables, input->environment);
    /* A --threads 1 that was written before our NVCC_THREADS was set is the user's own choice. */
    if (!environment_get(input->environment, "NVCC_THREADS") &&
        input->settings->nvcc_threads == 1 && nvcc_threads_is_one_in(input->command))
        words_take(&plan->variables.set,
                   text_format("%s=1", setting_find("nvcc-threads")->variable));
    /* meson-python has no variable for jobs, but runs the ninja that this one names. */
    if (input->ninja_launcher && !user_set(input, "NINJA"))
        words_take(&plan->variables.set, text_format("NINJA=%s", input->ninja_launcher));
    if (input->shim || !input->settings->preload)
        variables_preload(&plan->variables, input->environment, input->shim);
}

static enum ninja_choice choose_for_ninja(const struct plan_input *input, const struct plan *plan)
{
    if (!build_tool_is_ninja(input->command))
        return NINJA_NOT_RUN;
    if (build_tool_ninja_has_jobs(input->command))
        return NINJA_HAS_OWN_JOBS;
    if (ninja_has_jobserver(input))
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
    *plan = (struct plan){.cargo_jobs = UNKNOWN};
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
        if (i == 1 && plan->cargo_jobs != UNKNOWN)
            words_take(&plan->command, text_format("-j%" PRIu64, plan->cargo_jobs));
    }
}

void plan_free(struct plan *plan)
{
    variables_free(&plan->variables);
    words_free(&plan->command);
}
