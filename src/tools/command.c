#include "tools/command.h"

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/number.h"
#include "tools/arguments.h"

#include <string.h>
#include <sys/stat.h>

/* In these lists, a star at the end of a word matches any rest. */
static const char QUERIES[] =
    "--version --help* --target-help -dumpversion -dumpfullversion "
    "-dumpmachine -dumpspecs -print-* --print-file-name* --print-prog-name* -### --dryrun -dryrun";
static const char PREPROCESS_ONLY[] = "-E -M -MM --preprocess --generate-dependencies";
/* With these, nvcc and mold go on to run a program, which is no job of ours. */
static const char RUNNERS[] = "-run --run";
static const char OBJECT_GOALS[] = "-c --compile -dc --device-c -dw --device-w";
static const char OUTPUT_OPTIONS[] = "-o --output --output-file";
static const char APPENDING[] = "-time=* --time=* -fopt-info* -fproc-stat-report=* -MJ* "
                                "--incremental* -Wl,--incremental*";
/* Their values name places, which differ from tree to tree and say nothing about memory. */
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

static bool matches(const char *word, const char *patterns)
{
    while (*patterns) {
        size_t length = strcspn(patterns, " ");
        bool open_ended = patterns[length - 1] == '*';
        if (word[1] == patterns[1] && strncmp(word, patterns, length - open_ended) == 0 &&
            (open_ended || !word[length]))
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

/* What follows a slash is a place. */
static void add_to_key(struct command *command, const char *word)
{
    command->flags_key = hash_bytes(command->flags_key, word, strcspn(word, "/"));
}

/* The file in -MFa.d or -Tscript.ld, or else NULL. */
static const char *joined_file(const char *word)
{
    static const char *const OPTIONS[] = {"-MF", "-T", "-include", "-imacros"};
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++)
        if (text_starts_with(word, OPTIONS[i]))
            return word + strlen(OPTIONS[i]);
    return NULL;
}

/* Finds the stream in -fprofile-use=fifo, -Wl,-Map,/dev/stdout or -Wl,-T/dev/stdin. */
static bool has_stream_value(const char *word)
{
    if (matches(word, "-D* -U* -I* -L* -std=*"))
        return false;
    if (joined_file(word))
        return argument_is_stream(joined_file(word));
    AUTO_FREE char *copy = must(strdup(word));
    char *rest = copy;
    strsep(&rest, "=,");
    for (const char *value; (value = strsep(&rest, "=,"));)
        if (argument_is_stream(joined_file(value) ? joined_file(value) : value))
            return true;
    return false;
}

static void note_goal(struct command *command, const char *word, enum grammar kind)
{
    bool compiles = kind != GRAMMAR_LINKER && kind != GRAMMAR_RUSTC;
    enum command_goal goal = GOAL_LINK;
    if (matches(word, QUERIES) || matches(word, RUNNERS) ||
        (compiles && matches(word, PREPROCESS_ONLY)))
        goal = GOAL_LIGHT;
    else if (compiles && matches(word, OBJECT_GOALS))
        goal = GOAL_OBJECT;
    else if (compiles && strcmp(word, "-S") == 0)
        goal = GOAL_ASSEMBLY;
    else if (compiles && strcmp(word, "-fsyntax-only") == 0)
        goal = GOAL_CHECK;
    if (goal > command->goal) /* the earliest stage to stop at wins */
        command->goal = goal;
}

static void note_nvcc_option(struct command *command, const char *word, const char *next)
{
    const char *threads = NULL;
    if (matches(word, "-t --threads"))
        threads = next;
    else if (matches(word, "-t=* --threads=*"))
        threads = strchr(word, '=') + 1;
    else if (word[1] == 't' && word[2] >= '0' && word[2] <= '9')
        threads = word + 2;
    if (threads)
        command->has_nvcc_threads = strcmp(threads, "1") != 0;
    command->moves_outputs |= matches(word, "-odir* --output-directory*");
    command->appends |= matches(word, "-time --time");
}

static const char *joined_output(const char *word, enum grammar kind)
{
    if (matches(word, "--output=* --output-file=*") ||
        (kind == GRAMMAR_NVCC && matches(word, "-o=*")))
        return strchr(word, '=') + 1;
    /* nvcc never joins the two, and these are options in their own right. */
    bool other = kind == GRAMMAR_NVCC || matches(word, "-objc* -object* -opt-* -openmp* -oformat*");
    return word[1] == 'o' && word[2] && !other ? word + 2 : NULL;
}

/* Returns whether next was taken as the option's value. */
static bool take_option(struct command *command, const char *word, const char *next,
                        enum grammar kind)
{
    note_goal(command, word, kind);
    if (kind == GRAMMAR_NVCC)
        note_nvcc_option(command, word, next);
    command->appends |= matches(word, APPENDING);
    command->uses_lto |= matches(word, "-flto -flto=*");
    command->links_with_tokens |= matches(word, "-flto=jobserver");
    command->takes_tokens |= matches(word, "--jobserver -jobserver");

    bool names_output = next && matches(word, OUTPUT_OPTIONS);
    const char *output = names_output ? next : joined_output(word, kind);
    if (output) {
        command->output = output;
        command->uses_stream |= argument_is_stream(output);
        return names_output;
    }
    if (next && matches(word, "-ccbin --compiler-bindir")) {
        add_to_key(command, text_basename(next));
        return true;
    }
    bool names_place = matches(word, PLACE_OPTIONS);
    if (!names_place && !matches(word, JOINED_PLACES))
        add_to_key(command, word);
    /* To a linker, -x discards symbols. */
    bool has_value = names_place || (matches(word, VALUE_OPTIONS) &&
                                     !(kind == GRAMMAR_LINKER && strcmp(word, "-x") == 0));
    if (!next || !has_value) {
        command->uses_stream |= has_stream_value(word);
        return false;
    }
    if (!names_place)
        add_to_key(command, next);
    command->uses_stream |= argument_is_stream(next) || (*next == '-' && has_stream_value(next));
    return true;
}

/* A word that is no file is taken for the value of an option that we do not know. */
static void take_operand(struct command *command, const char *word)
{
    struct stat status;
    if (argument_is_stream(word))
        command->uses_stream = true;
    else if (stat(word, &status) == 0 && !S_ISDIR(status.st_mode))
        words_add(&command->inputs, word);
    else
        add_to_key(command, word);
}

struct command command_parse(char *const *words, enum grammar kind)
{
    struct command command = {.goal = GOAL_LINK};
    for (; words && *words; words++) {
        if ((*words)[0] == '-' && (*words)[1])
            words += take_option(&command, words[0], words[1], kind);
        else
            take_operand(&command, *words);
    }
    return command;
}
