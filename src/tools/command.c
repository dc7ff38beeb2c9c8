#include "tools/command.h"

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/number.h"
#include "tools/arguments.h"
#include "tools/defines.h"

#include <string.h>
#include <sys/stat.h>

static const char QUERIES[] =
    "--version --help* --target-help -dumpversion -dumpfullversion "
    "-dumpmachine -dumpspecs -print-* --print-file-name* --print-prog-name* -### --dryrun -dryrun";
static const char PREPROCESS_ONLY[] = "-E -M -MM --preprocess --generate-dependencies";
static const char OBJECT_GOALS[] = "-c --compile -dc --device-c -dw --device-w";
static const char OUTPUT_OPTIONS[] = "-o --output --output-file";
/* Options in their own right, which only look like -oFILE. */
static const char NOT_OUTPUTS[] = "-objc* -object* -opt-* -openmp* -oformat* -output-*";

/* History's keys depend on the next three lists, so a change to them makes it forget jobs.
 * These options name places, which differ from tree to tree and say nothing about memory. */
static const char PLACE_OPTIONS[] =
    "-I -L -B -J -MF -MT -MQ -isystem -iquote -idirafter -isysroot --sysroot -rpath -rpath-link "
    "-soname -h -Map -dumpbase -dumpdir --serialize-diagnostics --dependency-output --out-dir "
    "--include-path --system-include --library-path -odir --output-directory --keep-dir --extern";
static const char JOINED_PLACES[] = "-I* -L* -B* -J* -MF* -MT* -MQ* -isystem* -frandom-seed=* "
                                    "-Wp,-MD,* -Wp,-MMD,* -Wl,*";
/* Their values may name a file or look like an option, and are neither an input nor an option. */
static const char VALUE_OPTIONS[] =
    "-x -D -U -include -imacros -include-pch -T -plugin -dynamic-linker --version-script -mllvm "
    "-Xlinker -Xassembler -Xpreprocessor -Xclang -Xcompiler -Xptxas -Xcudafe -Xnvlink -Xcicc "
    "--compiler-options --linker-options --ptxas-options --pre-include";

/* Their values are never files. */
static const char TEXT_OPTIONS[] = "-D* -U* -I* -L* -std=* -x";
/* Their values are mere names, or files that every run writes from the start. The value of any
 * other option is watched, in case the job appends to it. */
static const char UNWATCHED_OPTIONS[] =
    "-MF* -MT* -MQ* -MD -MMD -frandom-seed* -Map --Map -soname --soname -h -install_name -dumpbase "
    "--dependency-file --dependency-output --serialize-diagnostics -fmodule-output* -fdeps-* "
    "--out-implib";

struct parser {
    struct command command;
    const struct command_syntax *syntax;
    bool follows_emit;      /* the last word was rustc's --emit, whose value is a list of outputs */
    bool next_is_unwatched; /* the last part was one of UNWATCHED_OPTIONS */
};

/* What follows a slash is a place. */
static void add_to_key(struct command *command, const char *word)
{
    command->flags_key = hash_bytes(command->flags_key, word, strcspn(word, "/"));
    command->stamped_key = hash_bytes(command->stamped_key, word, strcspn(word, "/"));
}

/* definition is the part of word that defines a macro, or NULL. */
static void add_option_to_key(struct command *command, const char *word, const char *definition)
{
    uint64_t before = command->flags_key;
    add_to_key(command, word);
    if (definition && define_is_stamp(definition))
        command->flags_key = hash_bytes(before, word, strcspn(word, "="));
}

static const char *joined_definition(const char *word)
{
    return option_matches(word, "-D* -Wp,-D*") ? strchr(word, 'D') + 1 : NULL;
}

/* The file in -MFa.d or -Tscript.ld, or else NULL. */
static const char *joined_file(const char *word)
{
    static const char *const OPTIONS[] = {"-MF", "-MJ", "-T", "-include", "-imacros"};
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++)
        if (text_starts_with(word, OPTIONS[i]) && word[strlen(OPTIONS[i])])
            return word + strlen(OPTIONS[i]);
    return NULL;
}

static void take_value(struct parser *parser, const char *value)
{
    parser->command.uses_stream |= argument_is_stream(value);
    if (!parser->next_is_unwatched)
        words_add(&parser->command.values, value);
    parser->next_is_unwatched = false;
}

/* Finds the files in words such as -fprofile-use=FILE, -Wl,-Map,FILE and -Wl,-TFILE. */
static void take_parts(struct parser *parser, const char *word)
{
    AUTO_FREE char *copy = must(strdup(word));
    bool lists_outputs = parser->follows_emit || text_starts_with(word, "--emit=");
    parser->follows_emit = strcmp(word, "--emit") == 0;
    for (char *rest = copy, *part; (part = strsep(&rest, "=,"));) {
        parser->next_is_unwatched |= lists_outputs;
        if (!*part)
            continue;
        if (part[0] != '-' || !part[1]) {
            take_value(parser, part);
            continue;
        }
        /* In -Xlinker -Map -Xlinker FILE, the second -Xlinker only carries the value. */
        if (!option_matches(part, "-Xlinker -Wl"))
            parser->next_is_unwatched = option_matches(part, UNWATCHED_OPTIONS);
        if (joined_file(part))
            take_value(parser, joined_file(part));
    }
}

static void note_goal(struct parser *parser, const char *word)
{
    bool has_stages = parser->syntax->has_stages;
    enum command_goal goal = GOAL_LINK;
    if (option_matches(word, QUERIES))
        goal = GOAL_QUERY;
    else if (has_stages && option_matches(word, PREPROCESS_ONLY))
        goal = GOAL_PREPROCESS;
    else if (has_stages && option_matches(word, OBJECT_GOALS))
        goal = GOAL_OBJECT;
    else if (has_stages && strcmp(word, "-S") == 0)
        goal = GOAL_ASSEMBLY;
    else if (has_stages && strcmp(word, "-fsyntax-only") == 0)
        goal = GOAL_CHECK;
    if (goal > parser->command.goal)
        parser->command.goal = goal;
}

static void note_linker_words(struct parser *parser, const char *word, const char *next)
{
    struct words *linker_words = &parser->command.linker_words;
    if (text_starts_with(word, "-Wl,")) {
        AUTO_FREE char *copy = must(strdup(word + strlen("-Wl,")));
        for (char *rest = copy, *part; (part = strsep(&rest, ","));)
            words_add(linker_words, part);
    } else if (next && option_matches(word, "-Xlinker --linker-options")) {
        words_add(linker_words, next);
    } else if (next && strcmp(word, "-l") == 0) {
        words_take(linker_words, text_format("-l%s", next));
    } else if (parser->syntax->is_linker || option_matches(word, "-l* -T*")) {
        words_add(linker_words, word);
    }
}

static const char *joined_output(const struct parser *parser, const char *word)
{
    bool separates = parser->syntax->separates_output;
    if (option_matches(word, "--output=* --output-file=*") ||
        (separates && option_matches(word, "-o=*")))
        return strchr(word, '=') + 1;
    bool is_joined = word[1] == 'o' && word[2] && !separates && !option_matches(word, NOT_OUTPUTS);
    return is_joined ? word + 2 : NULL;
}

/* Returns whether next was taken as the option's value. */
static bool take_option(struct parser *parser, const char *word, const char *next)
{
    struct command *command = &parser->command;
    note_goal(parser, word);
    note_linker_words(parser, word, next);

    bool names_output = next && option_matches(word, OUTPUT_OPTIONS);
    const char *output = names_output ? next : joined_output(parser, word);
    if (output) {
        command->output = output;
        command->uses_stream |= argument_is_stream(output);
        return names_output;
    }
    if (next && option_matches(word, "-ccbin --compiler-bindir")) {
        add_to_key(command, text_basename(next));
        return true;
    }
    bool names_place =
        option_matches(word, PLACE_OPTIONS) || option_matches(word, parser->syntax->places);
    if (!names_place && !option_matches(word, JOINED_PLACES))
        add_option_to_key(command, word, joined_definition(word));
    /* To a linker, -x discards symbols. */
    bool has_value = next && (names_place || (option_matches(word, VALUE_OPTIONS) &&
                                              !(parser->syntax->is_linker && word[1] == 'x')));
    if (has_value && !names_place)
        add_option_to_key(command, next, strcmp(word, "-D") == 0 ? next : joined_definition(next));
    if (option_matches(word, TEXT_OPTIONS))
        return has_value;
    take_parts(parser, word);
    if (has_value && next[0] == '-')
        take_parts(parser, next);
    else if (has_value && names_place)
        command->uses_stream |= argument_is_stream(next);
    else if (has_value)
        take_value(parser, next);
    return has_value;
}

/* A word that is no file is taken for the value of an option that we do not know. */
static void take_operand(struct parser *parser, const char *word)
{
    struct stat status;
    if (argument_is_stream(word)) {
        parser->command.has_stream_input = true;
        parser->command.reads_stdin |= argument_is_stdin(word);
        parser->command.uses_stream |= !argument_is_stdin(word);
    } else if (stat(word, &status) == 0 && !S_ISDIR(status.st_mode)) {
        words_add(&parser->command.inputs, word);
    } else {
        add_to_key(&parser->command, word);
        take_parts(parser, word);
    }
}

struct command command_parse(char *const *words, const struct command_syntax *syntax)
{
    struct parser parser = {.command = {.goal = GOAL_LINK, .words = words}, .syntax = syntax};
    for (; words && *words; words++) {
        if ((*words)[0] == '-' && (*words)[1])
            words += take_option(&parser, words[0], words[1]);
        else
            take_operand(&parser, *words);
    }
    return parser.command;
}

bool command_has_input(const struct command *command)
{
    return command->inputs.count || command->has_stream_input;
}

void command_free(struct command *command)
{
    words_free(&command->inputs);
    words_free(&command->linker_words);
    words_free(&command->values);
}
