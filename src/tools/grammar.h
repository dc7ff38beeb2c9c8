/* What is particular to one kind of tool. Option lists are as for option_matches, and may be NULL.
 */
#pragma once

#include "tools/command.h"
#include "tools/job.h"

struct grammar_rules {
    struct command_syntax syntax;
    const char *runners;            /* options with which it goes on to run other programs */
    const char *prepended_variable; /* holds options that come before the command line's */
    const char *appended_variable;
    bool has_options_files; /* nvcc's kind of response file */
    bool needs_no_input;    /* it is a job even if it names no file */
    const char *advice;     /* for struct job */

    /* Adds what the tool's own options mean to a job that is restartable so far, or less. */
    void (*refine)(struct job *job, const struct command *command,
                   const struct compiler_call *call);
};

extern const struct grammar_rules GCC_RULES, ZIG_RULES, CLANG_TIDY_RULES; /* gcc.c */
extern const struct grammar_rules NVCC_RULES;                             /* nvcc.c */
extern const struct grammar_rules NVCC_STAGE_RULES;                       /* nvcc_stage.c */
extern const struct grammar_rules RUSTC_RULES, RUSTDOC_RULES;             /* rustc.c */
extern const struct grammar_rules LINKER_RULES;                           /* linker.c */
extern const struct grammar_rules TRANSLATOR_RULES, D_RULES, GO_RULES;    /* languages.c */
extern const struct grammar_rules LANGUAGE_RULES, SUBCOMMAND_RULES;       /* languages.c */
extern const struct grammar_rules GENERIC_RULES;                          /* generic.c */

/* What any command in gcc's style means, for grammars that build on it. */
void gcc_refine(struct job *job, const struct command *command, const struct compiler_call *call);

/* What the options for the linker mean. prefix passes one to it: "-Wl," for a driver. */
void linker_refine(struct job *job, const struct command *command, const struct tool *tool,
                   const char *prefix);
