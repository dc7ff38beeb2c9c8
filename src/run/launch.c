#include "run/launch.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/exec.h"
#include "base/message.h"
#include "base/number.h"
#include "plan/explain.h"
#include "run/context.h"
#include "run/modes.h"
#include "supervise/supervisor.h"
#include "tools/job.h"

#include <inttypes.h>

static void apply_variables(const struct variables *variables)
{
    for (size_t i = 0; i < variables->set.count; i++)
        putenv(variables->set.items[i]);
    for (size_t i = 0; i < variables->unset.count; i++)
        unsetenv(variables->unset.items[i]);
    for (size_t i = 0; i < SETTING_TOTAL; i++)
        if (!SETTINGS[i].inherited)
            unsetenv(SETTINGS[i].variable);
}

static void begin_build(const struct context *context, const struct settings *settings)
{
    if (!environment_get(environ, VARIABLE_BUILD_ID)) {
        AUTO_FREE char *id = text_format("%" PRIx64 "-%x", epoch_ms(), (unsigned)getpid());
        setenv(VARIABLE_BUILD_ID, id, 1);
    }
    if (!settings->quiet && (settings->verbose || isatty(STDERR_FILENO))) {
        AUTO_FREE char *line = explain_in_brief(&context->input, &context->plan);
        message("%s", line);
    }
}

int launch_command(const struct options *options, const struct settings *settings)
{
    if (settings->disable)
        return exec_program(options->command[0], options->command);
    if (settings->confine_bytes != UNKNOWN)
        return modes_exec_confine(options, settings);
    static struct context context; /* the environment will point into it */
    context_make(&context, settings, &options->flags, options->command);
    char **command = context.plan.command.items;
    if (!context.path) /* let execvp tell "not found" from "not permitted" */
        return exec_program(command[0], command);
    /* A compiler, a cache or a wrapper such as mpicxx is one job, not a build. */
    if (!context.program.tool && !job_looks_like_compile(command))
        begin_build(&context, settings);
    apply_variables(&context.plan.variables);
    if (!context.input.command_is_job)
        return settings->seccomp ? modes_exec_seccomp(command)
                                 : exec_program(context.path, command);
    if (!environment_get(environ, VARIABLE_IN_JOB)) {
        setenv(VARIABLE_IN_JOB, "1", 1);
        supervisor_run(
            &(struct compiler_call){context.path, command, environ, context.program.tool},
            settings);
    }
    return exec_program(context.path, command);
}

int launch_caught(const char *path, char **argv, const struct settings *settings)
{
    struct program program;
    program_identify(&program, path, settings->compilers);
    if (!settings->disable && program.role == PROGRAM_COMPILER)
        supervisor_run(&(struct compiler_call){path, argv, environ, program.tool}, settings);
    return exec_program(path, argv);
}
