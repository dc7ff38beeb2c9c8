/* ld, gold, lld and mold, whether they are started directly or through a driver. */
#include "tools/grammar.h"

#include "base/cleanup.h"
#include "base/number.h"

#include <string.h>

#define ADVICE "link without -g or -flto, or with another linker"

/* As in `ld -r -lx -o libx.a`. Where the library is found is the linker's secret. */
static bool may_read_output_as_library(const struct command *command)
{
    if (!command->output || access(command->output, F_OK) != 0)
        return false;
    const char *name = text_basename(command->output);
    const char *stem = text_starts_with(name, "lib") ? name + strlen("lib") : "";
    AUTO_FREE char *options = text_format("-l:%s -l%.*s", name, (int)strcspn(stem, "."), stem);
    for (size_t i = 0; i < command->linker_words.count; i++)
        if (text_list_has(options, " ", command->linker_words.items[i]))
            return true;
    return false;
}

/* Without a count, linkers and LTO start a worker for each CPU that they may use. A count is
 * overridden only if it was given, since that shows that this linker knows the option. */
static void add_one_worker(struct job *job, const struct command *command, const char *prefix)
{
    static const char *const COUNTS[] = {"--threads=", "--thread-count", "--thinlto-jobs=",
                                         "-plugin-opt=jobs=", "--plugin-opt=jobs="};
    struct leaner_retry *retry = &job->leaner[job->leaner_count++];
    /* gcc runs its LTO workers through make, and this leaves gcc's own command line as it is. */
    *retry = (struct leaner_retry){
        .variable = "GNUMAKEFLAGS", .addition = "--eval=.NOTPARALLEL:", .on_one_cpu = true};
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        AUTO_FREE char *pattern = text_format("%s*", COUNTS[i]);
        if (option_find(command->linker_words.items, pattern))
            words_take(&retry->arguments, text_format("%s%s%s1", prefix, COUNTS[i],
                                                      text_ends_with(COUNTS[i], "=") ? "" : "="));
    }
}

void linker_refine(struct job *job, const struct command *command, const struct tool *tool,
                   const char *prefix)
{
    if (option_find(command->linker_words.items, "--incremental*"))
        job_restrict(job, HANDLING_ADMIT, "it updates its output in place");
    if (may_read_output_as_library(command))
        job_restrict(job, HANDLING_ADMIT, "its output may also be one of its libraries");
    /* gcc's objects can ask for LTO by themselves, so no option need show it. */
    job->may_take_tokens |= (tool->traits & TOOL_GCC_LTO) ||
                            option_find(command->linker_words.items, "--thinlto-jobs=jobserver");
    if (!file_name_is_source(job->file))
        job->advice = ADVICE;
    add_one_worker(job, command, prefix);
}

static void refine(struct job *job, const struct command *command, const struct compiler_call *call)
{
    linker_refine(job, command, call->tool, "");
}

const struct grammar_rules LINKER_RULES = {
    .syntax = {.is_linker = true},
    .runners = "-run --run",
    .advice = ADVICE,
    .refine = refine,
};
