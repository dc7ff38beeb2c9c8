/* Assemblers, LLVM's tools, and the compilers whose options are not gcc's. */
#include "tools/grammar.h"

#define ADVICE "lower the optimisation level for this file, or split it"

static void refine_translator(struct job *job, const struct command *command,
                              const struct compiler_call *call)
{
    bool has_input = command_has_input(command);
    if (!has_input && option_find(command->words, "-v -V -version -h -help*"))
        job_restrict(job, HANDLING_PASS, "it only answers a query");
    /* With no input, as and llc read stdin. */
    if (!has_input || !command->output)
        job_restrict(job, HANDLING_ADMIT, "its arguments do not name both an input and -o OUTPUT");
    struct command own = *command;
    own.goal = command->goal == GOAL_LINK ? GOAL_ASSEMBLY : command->goal;
    gcc_refine(job, &own, call);
}

const struct grammar_rules TRANSLATOR_RULES = {
    .syntax = {.has_stages = true, .separates_output = true},
    .needs_no_input = true,
    .advice = ADVICE,
    .refine = refine_translator,
};

static void refine_d(struct job *job, const struct command *command,
                     const struct compiler_call *call)
{
    (void)call;
    if (command->goal != GOAL_OBJECT)
        job_restrict(job, HANDLING_ADMIT, "without -c it may add to a library that exists");
}

const struct grammar_rules D_RULES = {
    .syntax = {.has_stages = true, .separates_output = true},
    .runners = "-run --run -run=* --run=*",
    .advice = "compile fewer modules at once",
    .refine = refine_d,
};

/* What is not known to be a compile may well start some, which should then be gated. */
static void admit_if_compile(struct job *job, bool is_compile)
{
    job_restrict(job, HANDLING_ADMIT, "a second run might build on what the first has left");
    if (!is_compile)
        job_restrict(job, HANDLING_PASS, "it is not known to be a compile");
    job->starts_build = !is_compile;
}

static void refine_language(struct job *job, const struct command *command,
                            const struct compiler_call *call)
{
    (void)call;
    /* ghc --make takes the names of modules. */
    admit_if_compile(job, command_has_input(command) || option_find(command->words, "--make"));
}

const struct grammar_rules LANGUAGE_RULES = {
    .syntax = {.has_stages = true, .separates_output = true},
    .runners = "-run --run -e --interactive --interaction* --interp --server* --worker --wait "
               "--build --binary",
    .needs_no_input = true,
    .advice = ADVICE,
    .refine = refine_language,
};

static void refine_subcommand(struct job *job, const struct command *command,
                              const struct compiler_call *call)
{
    (void)command;
    admit_if_compile(job, call->argv[1] && text_list_has("build compile make", " ", call->argv[1]));
}

const struct grammar_rules SUBCOMMAND_RULES = {
    .syntax = {.separates_output = true},
    .needs_no_input = true,
    .advice = ADVICE,
    .refine = refine_subcommand,
};

/* Go's compiler and linker, which the go command starts from pkg/tool. */
const struct grammar_rules GO_RULES = {
    .syntax = {.separates_output = true,
               .places = "-p -buildid -trimpath -importcfg -embedcfg -asmhdr -symabis -linkobj"},
    .advice = "split the package",
};
