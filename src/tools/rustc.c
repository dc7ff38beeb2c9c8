/* rustc, clippy-driver and rustdoc. The link that rustc runs is part of its job. */
#include "tools/grammar.h"

#define ADVICE "lower debug, opt-level or lto in the profile, or split the crate"

static void refine_rustc(struct job *job, const struct command *command,
                         const struct compiler_call *call)
{
    (void)call;
    /* cargo asks this way, with an empty stdin for a source. */
    if (!command->inputs.count && option_find(command->words, "--print --print=*"))
        job_restrict(job, HANDLING_PASS, "it only answers a query");
    /* On this, cargo starts the crates that depend on the metadata, which a second run would then
     * replace under them. */
    if (option_find(command->words, "--json --json=*"))
        job->announcement = "\"emit\":\"metadata\"";
    /* Each token puts one more codegen unit in flight, and a leaner retry is given none. */
    job->may_take_tokens = job->makes_own_tokens = true;
    job->leaner[job->leaner_count++].on_one_cpu = true;
}

const struct grammar_rules RUSTC_RULES = {.advice = ADVICE, .refine = refine_rustc};

static void refine_rustdoc(struct job *job, const struct command *command,
                           const struct compiler_call *call)
{
    (void)command, (void)call;
    job_restrict(job, HANDLING_ADMIT, "it updates an index that it shares with other crates");
}

const struct grammar_rules RUSTDOC_RULES = {
    .runners = "--test",
    .advice = "split the crate",
    .refine = refine_rustdoc,
};
