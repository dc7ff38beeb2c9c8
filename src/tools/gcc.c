/* gcc, and the drivers and checkers that take its options. */
#include "tools/grammar.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "tools/arguments.h"

#include <string.h>

#define ADVICE "lower -O or -g for this file, or split it"

/* The supervisor would notice most of these at run time. Knowing them beforehand lets the gate keep
 * room for a job that it cannot evict. */
static const char APPENDING[] = "-time=* --time=* -fproc-stat-report=* -MJ* -info-output-file* "
                                "-header-include-file -diagnostic-log-file -stats-file-append";

static bool appends(const struct command *command)
{
    for (char *const *word = command->words; word && *word; word++)
        if (option_matches(*word, "-fopt-info*") && strchr(*word, '='))
            return true;
    return option_find(command->words, APPENDING) != NULL;
}

/* Only a guess, since many options change it. So it is looked at, but never removed. */
static char *usual_output(const struct command *command, const char *input)
{
    if (file_name_is_header(input))
        return text_format("%s.gch", input);
    if (command->goal == GOAL_LINK)
        return must(strdup("a.out"));
    const char *name = text_basename(input), *dot = strrchr(name, '.');
    return text_format("%.*s.%c", (int)(dot ? (size_t)(dot - name) : strlen(name)), name,
                       command->goal == GOAL_OBJECT ? 'o' : 's');
}

static void check_unnamed_outputs(struct job *job, const struct command *command)
{
    for (size_t i = 0; i < command->inputs.count; i++) {
        AUTO_FREE char *output = usual_output(command, command->inputs.items[i]);
        if (argument_is_stream(output))
            job_restrict(job, HANDLING_ADMIT, "the file that it would write is a stream");
    }
}

/* gcc also forks as many writers as -flto=N gives. Only -flto=1 stops that, and as gcc then prints
 * a note, it is the last resort. */
static void add_serial_lto(struct job *job, const struct command *command)
{
    char *const *lto = option_find(command->words, "-flto -flto=* -fno-lto");
    const char *equals = lto ? strchr(*lto, '=') : NULL;
    if (equals && known_or(number_parse(equals + 1), 0) > 1)
        words_add(&job->leaner[job->leaner_count++].arguments, "-flto=1");
}

/* gcc removes its temporary files on a signal, but its LTO plugin does not. clang never does, but
 * only has any where it runs more than one stage. */
static bool leaves_temporaries(const struct job *job, const struct command *command,
                               const struct tool *tool)
{
    if (tool->traits & TOOL_GCC_LTO)
        return command->goal == GOAL_LINK && option_find(command->words, "-flto -flto=*");
    return (tool->traits & TOOL_HEAVY) ||
           (command->goal == GOAL_LINK && file_name_is_source(job->file)) ||
           text_ends_with(job->file, ".cu") || text_ends_with(job->file, ".hip") ||
           option_find(command->words,
                       "-fno-integrated-as -no-integrated-as -no-integrated-cpp "
                       "--offload* --cuda-* -fopenmp-targets=* -fsycl* "
                       "-fembed-bitcode* -rewrite-* -Xopenmp-target* cuda hip -xcuda -xhip");
}

void gcc_refine(struct job *job, const struct command *command, const struct compiler_call *call)
{
    if (appends(command))
        job_restrict(job, HANDLING_ADMIT, "an option makes it append to a file");
    if (option_find(command->words, "-fmodule-mapper=<* -fmodule-mapper=|* -fmodule-mapper==*"))
        job_restrict(job, HANDLING_ADMIT, "it holds a dialogue with a module mapper");
    if (option_find(command->words, "-wrapper"))
        job_restrict(job, HANDLING_ADMIT, "it runs its stages under another program");
    if (option_find(command->words, "-fixit -fixit=* -fixit-*"))
        job_restrict(job, HANDLING_ADMIT, "it edits its sources");
    if (!command->output && command->goal != GOAL_CHECK)
        check_unnamed_outputs(job, command);
    if (command->goal == GOAL_CHECK) { /* build tools leave the -o in */
        free(job->output);
        job->output = NULL;
    }
    job->leaves_temporaries = leaves_temporaries(job, command, call->tool);
    job->may_take_tokens |=
        option_find(command->words, "--offload-jobs=jobserver -flto-jobs=jobserver") != NULL;
    if (command->goal != GOAL_LINK || job->leaner_count)
        return;
    linker_refine(job, command, call->tool, "-Wl,");
    if (option_find(command->words, "-flto-jobs=*"))
        words_add(&job->leaner[0].arguments, "-flto-jobs=1");
    add_serial_lto(job, command);
}

const struct grammar_rules GCC_RULES = {
    .syntax = {.has_stages = true},
    .advice = ADVICE,
    .refine = gcc_refine,
};

static void zig_refine(struct job *job, const struct command *command,
                       const struct compiler_call *call)
{
    const char *subcommand = call->argv[1] ? call->argv[1] : "";
    if (text_list_has("cc c++", " ", subcommand))
        gcc_refine(job, command, call);
    else if (!text_list_has("build-exe build-lib build-obj", " ", subcommand))
        job_restrict(job, HANDLING_PASS, "this subcommand of zig is not a compile");
}

const struct grammar_rules ZIG_RULES = {
    .syntax = {.has_stages = true},
    .runners = "build run test",
    .advice = ADVICE,
    .refine = zig_refine,
};

static void clang_tidy_refine(struct job *job, const struct command *command,
                              const struct compiler_call *call)
{
    (void)call;
    free(job->output); /* any -o is among the compiler's options, which it only reads */
    job->output = NULL;
    if (option_find(command->words, "-fix* --fix*"))
        job_restrict(job, HANDLING_ADMIT, "it edits its sources");
}

const struct grammar_rules CLANG_TIDY_RULES = {
    .syntax = {.places = "-p"},
    .advice = "run fewer checks on this file, or split it",
    .refine = clang_tidy_refine,
};
