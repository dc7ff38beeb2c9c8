#include "run/print_plan.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/message.h"
#include "plan/explain.h"
#include "run/build_start.h"
#include "run/context.h"
#include "run/gate.h"
#include "run/modes.h"
#include "supervise/supervisor.h"

#include <unistd.h>

/* Why a command that is not handed to a supervisor is not. */
static const char *explain_other(const struct context *context)
{
    const struct program *program = &context->program;
    if (program->role == PROGRAM_MISSING)
        return "there is no such program";
    if (context->input.settings->each)
        return "it is the runner; each program that it starts is gated";
    if (program->role == PROGRAM_OTHER)
        return context->shim ? "it is not a known compiler (see --compiler); any compiler that it "
                               "starts is gated"
                             : "it is not a known compiler (see --compiler)";
    if (program->tool->grammar != GRAMMAR_CACHE)
        return "it is a script; any compiler that it starts is gated";
    return context->shim ? "it is a cache or a distributor; a compiler that it starts here is gated"
                         : "it may compile elsewhere, and no shim is there to catch its compiler";
}

static void classify(const struct context *context, struct job *job)
{
    const struct plan_input *input = &context->input;
    if (input->settings->disable)
        job->reason = VARIABLE_DISABLE " is set";
    else if (!input->command_is_job && context->program.role != PROGRAM_COMPILER)
        job->reason = explain_other(context);
    else if (environment_get(environ, VARIABLE_IN_JOB))
        job->reason = "it is part of another job (" VARIABLE_IN_JOB " is set)";
    else
        supervisor_classify(
            job,
            &(struct compiler_call){context->path, input->command, environ, context->program.tool},
            input->settings);
}

/* What would become of the command as a job. */
static void note_handling(struct context *context)
{
    struct plan_input *input = &context->input;
    if (!input->command[0])
        return;
    struct job job = {.handling = HANDLING_PASS};
    classify(context, &job);
    if (job.handling == HANDLING_RESTART && context->shim &&
        gate_follows_stages(context->path, context->program.tool, input->settings))
        job.reason =
            "each of its stages is a job, and a second run would write the same files again";
    input->notes.handling = job.handling;
    input->notes.reason = job.reason;
    input->notes.may_be_compile =
        input->settings->each || context->program.tool || job_looks_like_compile(input->command);
    job_free(&job);
}

int print_plan(const struct options *options, const struct settings *settings)
{
    if (settings->sysroot && !file_is_directory(settings->sysroot)) {
        message("--sysroot: '%s' is not a directory (example: one made by `buildguardctl capture`)",
                settings->sysroot);
        return STATUS_OWN_FAILURE;
    }
    if (options->action == ACTION_EXPLAIN && !settings->disable && !modes_are_installed(settings))
        return STATUS_OWN_FAILURE;
    struct context context;
    context_make(&context, settings, &options->flags, options->command);
    note_handling(&context);
    if (!context_check_tasks(&context)) {
        context_free(&context);
        return STATUS_OWN_FAILURE;
    }
    AUTO_FREE char *complaint = NULL;
    if (options->action == ACTION_PRINT_ENV)
        build_start_steps(&context, options->format);
    if (options->action == ACTION_PRINT_ENV)
        complaint = export_print(stdout, options->format, &context.plan.variables);
    else if (options->json)
        export_json(stdout, &context.input, &context.plan);
    else
        explain_in_words(stdout, &context.input, &context.plan);
    context_free(&context);
    if (complaint)
        message("%s", complaint);
    return complaint ? STATUS_OWN_FAILURE : finish_output();
}
