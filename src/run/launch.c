#include "run/launch.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/exec.h"
#include "base/log.h"
#include "base/message.h"
#include "base/number.h"
#include "base/secrets.h"
#include "plan/explain.h"
#include "run/build_end.h"
#include "run/build_start.h"
#include "run/context.h"
#include "run/gate.h"
#include "run/modes.h"
#include "run/reporter.h"
#include "run/start.h"
#include "shim/image.h"
#include "tools/job.h"
#include "tools/task.h"

#include <string.h>

static void apply_variables(struct handover *handover, const struct variables *variables)
{
    for (size_t i = 0; i < variables->set.count; i++)
        handover_set(handover, variables->set.items[i]);
    for (size_t i = 0; i < variables->unset.count; i++)
        handover_unset(handover, variables->unset.items[i]);
    for (size_t i = 0; i < SETTING_TOTAL; i++)
        if (!SETTINGS[i].inherited)
            handover_unset(handover, SETTINGS[i].variable);
}

static bool shows_plan(const struct settings *settings)
{
    return !settings->quiet && (settings->verbose || isatty(STDERR_FILENO));
}

static bool shim_sees_exit(const struct context *context)
{
    enum image_kind kind = context->shim ? image_examine(context->path, NULL) : IMAGE_STATIC;
    return kind == IMAGE_DYNAMIC || kind == IMAGE_TEXT || kind == IMAGE_UNKNOWN;
}

/* For the outermost buildguard of a build, so that each warning is given once. */
static void begin_build(const struct context *context, const struct settings *settings)
{
    build_start(context, context->input.command);
    if (!settings->seccomp && !reporter_is_wanted(settings) && !shim_sees_exit(context))
        build_end_watch(settings);
    int error = log_check();
    if (error)
        message("carrying on without --log: cannot write to '%s': %s", settings->log_file,
                strerror(-error));
    if (context->gap.text && (context->gap.is_minor ? shows_plan(settings) : !settings->quiet))
        message("this build's compilers may run unguarded: %s", context->gap.text);
}

static void report_plan(const struct context *context, const struct settings *settings)
{
    bool is_shown = shows_plan(settings);
    if (!is_shown && !settings->log_file)
        return;
    AUTO_FREE char *line = explain_in_brief(&context->input, &context->plan);
    AUTO_FREE char *command = secrets_shell_line(context->plan.command.items, environ);
    log_line("%s: planned: %s", command, line);
    if (context->input.gate != GATE_ON)
        log_line("the gate: %s %s", explain_gate(context->input.gate),
                 context->gap.text ? context->gap.text : "");
    if (is_shown)
        message("%s", line);
}

/* One job is no build, unless a report on it was asked for in so many words. */
static void report_on_job(struct context *context, const struct options *options,
                          const struct settings *settings)
{
    if (!options_has_flag(options, "report") && !options_has_flag(options, "progress"))
        return;
    if (build_start_is_due()) {
        machine_probe(&(struct kernel){0}, &context->machine);
        build_start(context, options->command);
        machine_free(&context->machine);
        context->machine = (struct machine){0};
    }
    reporter_start(settings);
}

static int launch_job(struct context *context, struct handover *handover,
                      const struct options *options, const struct settings *settings)
{
    if (environment_get(environ, VARIABLE_IN_JOB)) {
        log_line("%s: is passed through, because it is part of another job", context->path);
        return start_guarded(NULL, context->path, options->command, handover_environment(handover));
    }
    if (settings->task && settings->pools) {
        context_plan(context, &options->flags);
        const struct words *planned = &context->plan.variables.set;
        for (size_t i = 0; i < planned->count; i++)
            handover_set(handover, planned->items[i]);
    }
    /* For the gates of nvcc's stages, and for a supervisor that is started anew. */
    AUTO_WORDS struct words assignments = {0};
    context_list_settings(&assignments, settings, &options->flags);
    for (size_t i = 0; i < assignments.count; i++)
        handover_set(handover, assignments.items[i]);
    if (start_has_preloads()) {
        if (settings->task)
            handover_set(handover, VARIABLE_RUNNER "=0");
        start_without_preloads(handover, context->path, options->command, settings);
    }
    return gate_run(handover, context->path, options->command, context->program.tool, settings);
}

int launch_command(struct handover *handover, const struct options *options,
                   const struct settings *settings)
{
    if (settings->disable) {
        log_line("%s: is passed through, because " VARIABLE_DISABLE " is set", options->command[0]);
        return exec_program(options->command[0], options->command);
    }
    if (settings->confine_bytes != UNKNOWN)
        return modes_exec_confine(handover, options, settings);
    static struct context context; /* the environment will point into it */
    context_find_command(&context, settings, options->command);
    if (!context.path) /* let execvp tell "not found" from "not permitted" */
        return exec_program(options->command[0], options->command);
    if (!context_check_tasks(&context))
        return STATUS_OWN_FAILURE;
    /* A cache or a wrapper such as mpicxx is one job, not a build. */
    bool is_build = !context.input.command_is_job && context.program.role != PROGRAM_FRONT &&
                    !job_looks_like_compile(options->command);
    if (!is_build)
        report_on_job(&context, options, settings);
    if (context.input.command_is_job)
        return launch_job(&context, handover, options, settings);
    context_plan(&context, &options->flags);
    char **command = context.plan.command.items;
    if (is_build) {
        if (build_start_is_due())
            begin_build(&context, settings);
        report_plan(&context, settings);
        reporter_start(settings);
    } else {
        log_line("%s: is passed through, because it is not a compiler itself", context.path);
    }
    apply_variables(handover, &context.plan.variables);
    AUTO_FREE char *runner = settings->each ? task_describe_runner(command, getpid()) : NULL;
    if (runner)
        setenv(VARIABLE_RUNNER, runner, 1);
    return settings->seccomp ? modes_exec_seccomp(handover, context.shim, command)
                             : start_planned(handover, context.shim, command);
}
