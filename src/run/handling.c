#include "run/handling.h"

#include "base/environment.h"
#include "run/stages.h"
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

void handling_note(struct context *context)
{
    struct plan_input *input = &context->input;
    if (!input->command[0])
        return;
    struct job job = {.handling = HANDLING_PASS};
    classify(context, &job);
    if (job.handling == HANDLING_RESTART && context->shim &&
        stages_are_jobs(context->path, context->program.tool, input->settings))
        job.reason =
            "each of its stages is a job, and a second run would write the same files again";
    input->notes.handling = job.handling;
    input->notes.reason = job.reason;
    input->notes.may_be_compile =
        input->settings->each || context->program.tool || job_looks_like_compile(input->command);
    job_free(&job);
}
