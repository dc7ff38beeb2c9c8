/* Reads a command in its tool's grammar, and makes a job of it. */
#include "base/cleanup.h"
#include "base/environment.h"
#include "tools/arguments.h"
#include "tools/grammar.h"
#include "tools/identify.h"
#include "tools/nvcc.h"
#include "tools/task.h"

#include <string.h>
#include <sys/stat.h>

static const struct grammar_rules *const RULES[] = {
    [GRAMMAR_GCC] = &GCC_RULES,
    [GRAMMAR_ZIG] = &ZIG_RULES,
    [GRAMMAR_CLANG_TIDY] = &CLANG_TIDY_RULES,
    [GRAMMAR_NVCC] = &NVCC_RULES,
    [GRAMMAR_NVCC_STAGE] = &NVCC_STAGE_RULES,
    [GRAMMAR_RUSTC] = &RUSTC_RULES,
    [GRAMMAR_RUSTDOC] = &RUSTDOC_RULES,
    [GRAMMAR_LINKER] = &LINKER_RULES,
    [GRAMMAR_GO] = &GO_RULES,
    [GRAMMAR_GENERIC] = &GENERIC_RULES,
    [GRAMMAR_TRANSLATOR] = &TRANSLATOR_RULES,
    [GRAMMAR_D] = &D_RULES,
    [GRAMMAR_LANGUAGE] = &LANGUAGE_RULES,
    [GRAMMAR_SUBCOMMAND] = &SUBCOMMAND_RULES,
};

static void append_variable(struct words *words, char *const *environment, const char *name)
{
    const char *text = name ? environment_get(environment, name) : NULL;
    if (text)
        arguments_split(text, words);
}

static struct arguments expand(const struct compiler_call *call, const struct grammar_rules *rules)
{
    AUTO_WORDS struct words words = {0};
    words_add(&words, call->argv[0]);
    append_variable(&words, call->environment, rules->prepended_variable);
    words_add_all(&words, call->argv + 1);
    append_variable(&words, call->environment, rules->appended_variable);
    return arguments_expand(words.items, rules->has_options_files);
}

static bool is_regular_file(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

/* As in `gcc -Wl,a.o`, `gcc -lall -o x` or `ld -T script`. */
static bool has_input_for_linker(const struct command *command)
{
    const struct words *words = &command->linker_words;
    if (command->goal != GOAL_LINK || option_find(words->items, "--version --help"))
        return false;
    for (size_t i = 0; i < words->count; i++)
        if (is_regular_file(words->items[i], &(struct stat){0}))
            return true;
    return option_find(words->items, "-l* --library* -T* --script*") != NULL;
}

static void check_for_work(struct job *job, const struct command *command,
                           const struct arguments *arguments, const struct grammar_rules *rules)
{
    job->starts_build = option_find(command->words, rules->runners) != NULL;
    if (job->starts_build)
        job_restrict(job, HANDLING_PASS, "it goes on to run other programs");
    if (command->goal == GOAL_QUERY)
        job_restrict(job, HANDLING_PASS, "it only answers a query");
    /* nvcc preprocesses once for each architecture, and all at the same time. */
    if (command->goal == GOAL_PREPROCESS && !nvcc_stage_preprocesses(command))
        job_restrict(job, HANDLING_PASS, "it only preprocesses, which takes little memory");
    /* Beside other inputs, a dash may just as well be the value of an option, and mean stdout. */
    job->has_source_on_stdin = command->reads_stdin && !command->inputs.count;
    job->uses_stream = command->uses_stream || arguments->from_stream ||
                       command->reads_stdin != job->has_source_on_stdin;
    if (job->uses_stream)
        job_restrict(job, HANDLING_ADMIT,
                     "its data goes through a stream, and can do so only once");
    if (!command_has_input(command) && !arguments->incomplete && !arguments->from_stream &&
        !rules->needs_no_input && !has_input_for_linker(command))
        job_restrict(job, HANDLING_PASS, "it names no input file that exists");
    if (arguments->incomplete)
        job_restrict(job, HANDLING_ADMIT, "one of its response files cannot be read");
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool lists_file(const struct words *paths, const struct stat *file)
{
    struct stat status;
    for (size_t i = 0; i < paths->count; i++)
        if (stat(paths->items[i], &status) == 0 && is_same_file(&status, file))
            return true;
    return false;
}

static void check_output(struct job *job, const struct command *command)
{
    struct stat status, stream;
    if (!command->output || !is_regular_file(command->output, &status))
        return;
    if (lists_file(&command->inputs, &status) || lists_file(&command->values, &status))
        job_restrict(job, HANDLING_ADMIT, "its output is also one of its inputs");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &stream) == 0 && is_same_file(&status, &stream))
            job_restrict(job, HANDLING_ADMIT, "its output is also its stdin, stdout or stderr");
}

/* Going by the form of the name also covers variables that later compilers add. */
static bool names_log_file(const char *assignment)
{
    AUTO_FREE char *name = must(strndup(assignment, strcspn(assignment, "=")));
    bool is_for_compiler = option_matches(name, "CC_* CCC_* CLANG_* GCC_* LD_* RUSTC_*");
    return (is_for_compiler &&
            (text_ends_with(name, "_FILE") || text_ends_with(name, "_OUTPUT"))) ||
           option_matches(name, "DEPENDENCIES_OUTPUT SUNPRO_DEPENDENCIES");
}

static void check_environment(struct job *job, char *const *environment)
{
    for (char *const *entry = environment; entry && *entry; entry++)
        if (names_log_file(*entry) && !text_ends_with(*entry, "="))
            job_restrict(job, HANDLING_ADMIT, "a variable makes it append to a file");
    if (environment_get(environment, "CCC_OVERRIDE_OPTIONS"))
        job_restrict(job, HANDLING_ADMIT, "CCC_OVERRIDE_OPTIONS changes its command line");
}

static const char *subject(const struct command *command, const char *compiler)
{
    const struct words *inputs = &command->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        if (file_name_is_source(inputs->items[i]))
            return inputs->items[i];
    if (command->output && (command->goal == GOAL_LINK || !inputs->count))
        return command->output;
    return inputs->count ? inputs->items[inputs->count - 1] : compiler;
}

/* As an extension, or as the word after -x. */
static const char *language_of(const struct command *command, const char *file)
{
    char *const *option = option_find(command->words, "-x* --x");
    const char *extension = strrchr(file, '.');
    if (option && option_matches(*option, "-x --x") && option[1])
        return option[1];
    return option ? *option + strlen("-x") : extension ? extension + 1 : "";
}

static enum job_weight weigh(const struct tool *tool, const struct command *command,
                             const char *file)
{
    if (command->goal == GOAL_PREPROCESS)
        return WEIGHT_LIGHT;
    const char *language = language_of(command, file);
    if (text_list_has("cu cuda hip", " ", language))
        return WEIGHT_HEAVY;
    /* g++ and its kind compile a .c file as C++. */
    if (text_list_has("c i s S go assembler assembler-with-cpp", " ", language) &&
        !strstr(tool->name, "++"))
        return tool->traits & TOOL_HEAVY ? WEIGHT_USUAL : WEIGHT_LIGHT;
    bool is_for_host = text_list_has("cc cpp cxx c++", " ", language);
    return tool->traits & TOOL_HEAVY && !is_for_host ? WEIGHT_HEAVY : WEIGHT_USUAL;
}

static void watch_files(struct job *job, const struct words *paths, const char *output)
{
    for (size_t i = 0; i < paths->count; i++)
        if (!output || strcmp(paths->items[i], output) != 0)
            words_add(&job->watched_files, paths->items[i]);
}

static void describe(struct job *job, const struct command *command,
                     const struct compiler_call *call, const struct grammar_rules *rules)
{
    job->compiler = must(strdup(text_basename(call->argv[0])));
    job->path = must(strdup(call->path));
    job->file = must(strdup(subject(command, job->compiler)));
    job->keys = job_keys_make(call->path, command);
    if (command->stamped_key != command->flags_key) {
        struct command former = *command;
        former.flags_key = command->stamped_key;
        job->former_keys = job_keys_make(call->path, &former);
    }
    job->hints = (struct job_hints){weigh(call->tool, command, job->file),
                                    job_source_bytes(job->file), .parallel_count = 1};
    job->advice = rules->advice;
    if (call->tool->traits & TOOL_STATIC)
        job->spill_obstacle = "its compiler is statically linked";
    job->output = command->output ? must(strdup(command->output)) : NULL;
    check_output(job, command);
    check_environment(job, call->environment);
    if (rules->refine)
        rules->refine(job, command, call);
    if (!job->for_stages)
        nvcc_stage_describe(job, command, environment_get(environ, VARIABLE_NVCC));
    if (job->handling == HANDLING_RESTART) {
        watch_files(job, &command->inputs, command->output);
        watch_files(job, &command->values, command->output);
    }
}

/* A cache is run either as `ccache COMPILER ...`, or through a link with the compiler's name. */
static bool look_behind_cache(struct compiler_call *call)
{
    static const struct tool UNKNOWN_TOOL = {.grammar = GRAMMAR_GENERIC};
    const struct tool *named = tool_named(call->argv[0], NULL);
    call->argv += call->argv[1] && named && named->grammar == GRAMMAR_CACHE;
    named = tool_named(call->argv[0], NULL);
    call->tool = named ? named : &UNKNOWN_TOOL;
    return call->argv[0][0] != '-' && call->tool->grammar != GRAMMAR_CACHE;
}

void job_classify(struct job *job, const struct compiler_call *given)
{
    if (given->tool->grammar == GRAMMAR_TASK) {
        task_classify(job, given);
        return;
    }
    struct compiler_call call = *given;
    size_t loader_words = program_count_loader_words(call.path, call.argv);
    call.argv += loader_words;
    call.path = loader_words ? call.argv[0] : call.path;
    *job = (struct job){
        .handling = HANDLING_RESTART,
        .reason = "a second run would write the same files again",
        .is_cache = call.tool->grammar == GRAMMAR_CACHE,
    };
    if (job->is_cache && !look_behind_cache(&call)) {
        job_restrict(job, HANDLING_PASS, "it is a command for the cache itself");
        return;
    }
    const struct grammar_rules *rules = RULES[call.tool->grammar];
    struct arguments arguments = expand(&call, rules);
    struct command command = command_parse(arguments.words.items, &rules->syntax);
    check_for_work(job, &command, &arguments, rules);
    if (job->handling != HANDLING_PASS)
        describe(job, &command, &call, rules);
    command_free(&command);
    words_free(&arguments.words);
}

bool job_starts_build(const struct compiler_call *call)
{
    struct job job;
    job_classify(&job, call);
    bool starts_build = job.starts_build;
    job_free(&job);
    return starts_build;
}
