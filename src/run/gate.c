#include "run/gate.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/log.h"
#include "base/number.h"
#include "plan/limit.h"
#include "plan/plan.h"
#include "run/install.h"
#include "run/start.h"
#include "shim/image.h"
#include "supervise/build_notes.h"
#include "supervise/driver.h"
#include "supervise/supervisor.h"
#include "tools/nvcc.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* Each thread of nvcc takes process ids while its stage waits, and nvcc fails if it is refused one.
 * The ids are shared out as if this many drivers were starting, or one for each CPU. */
#define LEAST_DRIVER_COUNT 32

static char *const NO_VARIABLES[] = {NULL};

/* The nvcc that run_driver is to start. */
static struct job job;

static int run_driver(const struct exec_call *call, const char *wrapper, char *const *argv,
                      char *const *environment)
{
    (void)wrapper;
    driver_run(&(struct compiler_call){call->path, argv, environment, NULL}, &job);
    return ECANCELED;
}

/* UNKNOWN unless the user has chosen a count, with the variable or the option. */
static uint64_t users_threads(const struct settings *settings)
{
    bool has_option = environment_get(environ, setting_find("nvcc-threads")->variable);
    uint64_t count = number_parse(variables_users_value(environ, "NVCC_THREADS"));
    return known_or(count, has_option ? settings->nvcc_threads : UNKNOWN);
}

static bool is_started_by_ccache(void)
{
    AUTO_FREE char *link = text_format("/proc/%d/exe", getppid());
    AUTO_FREE char *parent = realpath(link, NULL);
    return parent && strcmp(text_basename(parent), "ccache") == 0;
}

static void run_with_threads(const char *shim, const struct compiler_call *call,
                             const struct settings *settings)
{
    struct machine machine;
    machine_probe(&(struct kernel){0}, &machine);
    uint64_t cpus = limit_cpus(&machine, settings, environ);
    uint64_t by_pids = machine.free_pids / PIDS_PER_JOB / max_u64(cpus, LEAST_DRIVER_COUNT);
    machine_free(&machine);
    if (by_pids < job.hints.parallel_count) {
        log_line("%s: stays one job, because few process ids are left", job.file);
        return;
    }
    uint64_t chosen = users_threads(settings);
    bool is_one_ours = chosen == UNKNOWN && variables_is_injected(environ, "NVCC_THREADS=1");
    /* ccache runs the compiler only on a miss, and it hashes this option. */
    if (is_one_ours && job.threads.option_count && job.threads.count == 1 &&
        is_started_by_ccache()) {
        AUTO_FREE char *state_dir = settings_own_state_dir(settings, environ);
        build_notes_count_cache_miss(state_dir);
    }
    AUTO_WORDS struct words argv = {0};
    words_add_all(&argv, call->argv);
    bool is_raised = nvcc_threads_raise(&argv, call->path, &job.threads,
                                        min_u64(known_or(chosen, cpus), by_pids), is_one_ours);
    log_line("%s: each stage of %s is a job%s", job.file, job.compiler,
             is_raised ? ", and its --threads is raised" : "");
    setenv(VARIABLE_NVCC, job.for_stages, true);
    /* Under --each, what nvcc starts is no task. */
    unsetenv(VARIABLE_RUNNER);
    start_guarded_by(run_driver, shim, call->path, argv.items, call->environment);
}

bool gate_follows_stages(const char *path, const struct tool *tool, const struct settings *settings)
{
    return tool->grammar == GRAMMAR_NVCC && settings->preload && nvcc_has_stages(path) &&
           image_examine(path, NULL) == IMAGE_DYNAMIC;
}

/* Exits as nvcc does. Returns if it is to be one job or none, or if this fails. */
static void run_by_stage(const struct handover *handover, const char *path, char *const *argv,
                         const struct tool *tool, const struct settings *settings)
{
    if (!gate_follows_stages(path, tool, settings))
        return;
    struct compiler_call call = {path, argv, handover_environment(handover), tool};
    supervisor_classify(&job, &call, settings);
    AUTO_FREE char *shim = job.for_stages ? install_find_shim(settings) : NULL;
    if (shim && job.handling != HANDLING_PASS)
        run_with_threads(shim, &call, settings);
    job_free(&job);
}

int gate_run(const struct handover *handover, const char *path, char *const *argv,
             const struct tool *tool, const struct settings *settings)
{
    handover_adopt_surroundings(handover);
    run_by_stage(handover, path, argv, tool, settings);
    static struct words environment; /* it is in use until the exec */
    handover_make_job_environment(handover, &environment);
    struct compiler_call call = {path, argv, environment.count ? environment.items : NO_VARIABLES,
                                 tool};
    supervisor_run(&call, settings);
    if (!job_starts_build(&call))
        return start_unguarded(path, argv, call.environment);
    AUTO_FREE char *shim = settings->preload ? install_find_shim(settings) : NULL;
    return start_guarded(shim, path, argv, handover_environment(handover));
}
