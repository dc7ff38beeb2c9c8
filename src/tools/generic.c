/* A program that --compiler names. It is restarted only where it is used as a compiler is. */
#include "tools/grammar.h"
#include "tools/task.h"

#include <unistd.h>

static void refine(struct job *job, const struct command *command, const struct compiler_call *call)
{
    if (!command->inputs.count || !command->output)
        job_restrict(job, HANDLING_ADMIT, "its arguments do not name both an input and -o OUTPUT");
    /* Removing a new file undoes what was written to it, but nothing undoes an update in place. */
    else if (access(command->output, F_OK) == 0 && !job_looks_like_compile(call->argv))
        job_restrict(job, HANDLING_ADMIT, "its output exists, and it may update that in place");
    gcc_refine(job, command, call);
    job->may_take_tokens = true;
    job->has_source_on_stdin = false; /* to it, a dash may mean anything */
    job->leaves_temporaries = false;  /* it may well read TMPDIR into its output */
    if (!command->output && !job_looks_like_compile(call->argv))
        task_describe(job, call);
    /* It need not understand the options that make a linker leaner. */
    for (; job->leaner_count; job->leaner_count--)
        words_free(&job->leaner[job->leaner_count - 1].arguments);
}

const struct grammar_rules GENERIC_RULES = {
    .syntax = {.has_stages = true},
    .needs_no_input = true,
    .advice = "give it less to do at once",
    .refine = refine,
};
