/* nvcc's own command line. */
#include "tools/nvcc.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "tools/grammar.h"

#include <inttypes.h>
#include <string.h>

#define ADVICE "compile for fewer GPU architectures"

/* About as many as a toolkit builds for -arch=all. */
#define ALL_ARCHITECTURES_COUNT 12

static const char ARCHITECTURE_OPTIONS[] =
    "-gencode --generate-code -arch --gpu-architecture -code --gpu-code";

bool nvcc_has_stages(const char *path)
{
    AUTO_FREE char *dir = realpath(path, NULL);
    if (!dir)
        return false;
    *strrchr(dir, '/') = '\0';
    AUTO_FREE char *profile = text_format("%s/nvcc.profile", dir);
    AUTO_FREE char *cicc = text_format("%s/cicc", dir);
    return access(profile, F_OK) == 0 || access(cicc, X_OK) == 0;
}

/* Only the other options go into the key, so that history outlasts a change of architectures. */
static char *describe_for_stages(const struct command *command, const char *subject,
                                 uint64_t architecture_count)
{
    AUTO_WORDS struct words others = {0};
    for (char *const *word = command->words; word && *word; word++) {
        const char *value = option_value(word, ARCHITECTURE_OPTIONS);
        value = value ? value : nvcc_threads_value(word);
        if (value)
            word += value == word[1];
        else
            words_add(&others, *word);
    }
    struct command rest = command_parse(others.items, &NVCC_RULES.syntax);
    char *text =
        text_format("%" PRIx64 " %" PRIu64 " %s", rest.flags_key, architecture_count, subject);
    command_free(&rest);
    return text;
}

/* Adds each name in text that starts with prefix, such as sm_90a, unless names has it. */
static void collect_names(struct words *names, const char *text, const char *prefix)
{
    for (; (text = strstr(text, prefix)); text++) {
        AUTO_FREE char *name = must(strndup(text, strcspn(text, ",]\"\\ ")));
        if (!option_find(names->items, name))
            words_add(names, name);
    }
}

/* Each virtual architecture has a cicc, and each real one a ptxas. */
static uint64_t count_architectures(const struct command *command)
{
    AUTO_WORDS struct words virtual = {0};
    AUTO_WORDS struct words real = {0};
    for (char *const *word = command->words; word && *word; word++) {
        const char *value = option_value(word, ARCHITECTURE_OPTIONS);
        if (value && option_matches(value, "all all-major"))
            return ALL_ARCHITECTURES_COUNT;
        if (value) {
            collect_names(&virtual, value, "compute_");
            collect_names(&real, value, "sm_");
        }
    }
    return max_u64(1, max_u64(virtual.count, real.count));
}

static void refine(struct job *job, const struct command *command, const struct compiler_call *call)
{
    if (option_find(command->words, "-time --time"))
        job_restrict(job, HANDLING_ADMIT, "an option makes it append to a file");
    if (option_find(command->words, "-clean --clean-targets"))
        job_restrict(job, HANDLING_PASS, "it only removes files");
    job->may_take_tokens = option_find(command->words, "--jobserver -jobserver") != NULL;
    /* nvcc takes the last --threads, and this variable comes after the command line. */
    uint64_t architecture_count = count_architectures(command);
    job->threads = nvcc_threads_read(command, architecture_count);
    job->hints.parallel_count =
        (uint32_t)min_u64(architecture_count, job->threads.count ? job->threads.count : UNKNOWN);
    if (job->threads.count != 1)
        job->leaner[job->leaner_count++] = (struct leaner_retry){
            .variable = "NVCC_APPEND_FLAGS", .addition = "--threads=1", .limits_nvcc = true};
    /* To the common parser, these goals look like a link. */
    struct command own = *command;
    if (option_find(command->words, "-ptx --ptx -cubin --cubin -fatbin --fatbin -cuda --cuda "
                                    "-optix-ir --optix-ir -ltoir --ltoir"))
        own.goal = GOAL_ASSEMBLY;
    gcc_refine(job, &own, call);
    job->leaves_temporaries = true;
    job->for_stages = describe_for_stages(command, job->file, architecture_count);
    /* nvcc refuses the options that make a link leaner, so only the retry without them is left. */
    for (size_t i = 0; i < job->leaner_count; i++)
        words_free(&job->leaner[i].arguments);
    job->leaner_count = min_u64(job->leaner_count, 1);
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
