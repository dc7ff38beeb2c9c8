/* nvcc, and the stages of it that Triton, XLA and others start directly. */
#include "base/number.h"
#include "tools/grammar.h"

#include <ctype.h>
#include <string.h>

#define ADVICE "compile for fewer GPU architectures"

uint64_t nvcc_thread_count(const struct command *command)
{
    const char *count = "1";
    for (char *const *word = command->words; word && *word; word++) {
        if (word[1] && option_matches(*word, "-t --threads"))
            count = word[1];
        else if (option_matches(*word, "-t=* --threads=*"))
            count = strchr(*word, '=') + 1;
        else if (text_starts_with(*word, "-t") && isdigit((unsigned char)(*word)[2]))
            count = *word + 2;
    }
    return number_parse(count);
}

static void refine(struct job *job, const struct command *command, const struct compiler_call *call)
{
    if (option_find(command->words, "-time --time"))
        job_restrict(job, HANDLING_ADMIT, "an option makes it append to a file");
    if (option_find(command->words, "-clean --clean-targets"))
        job_restrict(job, HANDLING_PASS, "it only removes files");
    job->may_take_tokens = option_find(command->words, "--jobserver -jobserver") != NULL;
    /* nvcc takes the last --threads, and this variable comes after the command line. */
    if (nvcc_thread_count(command) != 1)
        job->leaner[job->leaner_count++] = (struct leaner_retry){
            .variable = "NVCC_APPEND_FLAGS", .addition = "--threads=1", .limits_nvcc = true};
    /* To the common parser, these goals look like a link. */
    struct command own = *command;
    if (option_find(command->words, "-ptx --ptx -cubin --cubin -fatbin --fatbin -cuda --cuda "
                                    "-optix-ir --optix-ir -ltoir --ltoir"))
        own.goal = GOAL_ASSEMBLY;
    gcc_refine(job, &own, call);
    job->leaves_temporaries = true;
}

const struct grammar_rules NVCC_RULES = {
    .syntax = {.has_stages = true, .separates_output = true},
    .runners = "-run --run",
    .prepended_variable = "NVCC_PREPEND_FLAGS",
    .appended_variable = "NVCC_APPEND_FLAGS",
    .has_options_files = true,
    .advice = ADVICE,
    .refine = refine,
};

const struct grammar_rules NVCC_STAGE_RULES = {
    .syntax = {.separates_output = true},
    .has_options_files = true,
    .advice = "split the kernel, or lower its optimisation level",
};
