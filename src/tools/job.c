#include "tools/job.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "tools/arguments.h"
#include "tools/jobserver.h"

#include <string.h>
#include <sys/stat.h>

static const char SOURCE_EXTENSIONS[] =
    "c C cc cp cpp cxx c++ cppm cu hip i ii m mm rs s S f F for "
    "f90 F90 f95 F95 f03 F03 f08 F08";
static const char HEADER_EXTENSIONS[] = "h H hh hpp hxx h++";
static const char OBJECT_EXTENSIONS[] = "o obj a";

static bool has_extension(const char *path, const char *extensions)
{
    const char *dot = strrchr(text_basename(path), '.');
    return dot && text_list_has(extensions, " ", dot + 1);
}

static void append_variable(struct words *words, char *const *environment, const char *name)
{
    const char *text = environment_get(environment, name);
    if (text)
        arguments_split(text, words);
}

/* nvcc reads options from two variables as well. */
static struct arguments expand(char *const *argv, bool is_nvcc, char *const *environment)
{
    if (!is_nvcc)
        return arguments_expand(argv, false);
    AUTO_WORDS struct words words = {0};
    words_add(&words, argv[0]);
    append_variable(&words, environment, "NVCC_PREPEND_FLAGS");
    words_add_all(&words, argv + 1);
    append_variable(&words, environment, "NVCC_APPEND_FLAGS");
    return arguments_expand(words.items, true);
}

static char *default_output(const char *input, const char *extension)
{
    const char *name = text_basename(input), *dot = strrchr(name, '.');
    return text_format("%.*s%s", (int)(dot ? (size_t)(dot - name) : strlen(name)), name, extension);
}

/* Returns whether the outputs are known. Dependency files are left out on purpose: without its
 * dependency file, a stale object would look up to date. */
static bool list_outputs(struct words *outputs, const struct command *command, enum grammar kind)
{
    if (command->goal == GOAL_CHECK)
        return true;
    if (command->output) {
        words_add(outputs, command->output);
        return true;
    }
    if (kind == GRAMMAR_GENERIC || kind == GRAMMAR_RUSTC || command->moves_outputs ||
        (kind == GRAMMAR_NVCC && command->goal != GOAL_OBJECT))
        return false;
    bool links = false;
    for (size_t i = 0; i < command->inputs.count; i++) {
        const char *input = command->inputs.items[i];
        if (has_extension(input, HEADER_EXTENSIONS))
            words_take(outputs, text_format("%s.gch", input));
        else if (command->goal == GOAL_LINK)
            links = true;
        else
            words_take(outputs, default_output(input, command->goal == GOAL_OBJECT ? ".o" : ".s"));
    }
    if (links)
        words_add(outputs, "a.out");
    return true;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* As in `ld -r a.o b.o -o a.o`, or an output that the caller also made our stdout. */
static bool output_is_in_use(const char *output, const struct words *inputs)
{
    struct stat status, other;
    if (stat(output, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &other) == 0 && is_same_file(&status, &other))
            return true;
    for (size_t i = 0; i < inputs->count; i++)
        if (stat(inputs->items[i], &other) == 0 && is_same_file(&status, &other))
            return true;
    return false;
}

static bool can_repeat(const struct command *command, char *const *environment)
{
    /* A killed job would not give its tokens back. */
    bool lto_takes_tokens =
        command->links_with_tokens || (command->uses_lto && jobserver_is_offered(environment));
    bool takes_tokens = command->takes_tokens || (command->goal == GOAL_LINK && lto_takes_tokens);
    bool appends = command->appends || environment_get(environment, "DEPENDENCIES_OUTPUT") ||
                   environment_get(environment, "SUNPRO_DEPENDENCIES");
    return !takes_tokens && !appends && command->inputs.count > 0;
}

/* An output that the command does not name, such as a.out, may be an input or a FIFO too. */
static bool can_rewrite(const struct words *outputs, const struct words *inputs)
{
    for (size_t i = 0; i < outputs->count; i++)
        if (argument_is_stream(outputs->items[i]) || output_is_in_use(outputs->items[i], inputs))
            return false;
    return true;
}

static const char *subject(const struct command *command, const char *compiler)
{
    const struct words *inputs = &command->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        if (has_extension(inputs->items[i], SOURCE_EXTENSIONS))
            return inputs->items[i];
    if (command->output && (command->goal == GOAL_LINK || !inputs->count))
        return command->output;
    return inputs->count ? inputs->items[inputs->count - 1] : compiler;
}

void job_classify(struct job *job, const struct compiler_call *call)
{
    const char *path = call->path;
    char *const *argv = call->argv, *const *environment = call->environment;
    enum grammar kind = call->tool->grammar;
    *job = (struct job){.handling = HANDLING_PASS, .is_cache = kind == GRAMMAR_CACHE};
    if (job->is_cache) {
        /* It is either `ccache COMPILER ...`, or a link that bears the compiler's name. */
        const struct tool *tool = tool_named(argv[0], NULL);
        argv += argv[1] && tool && tool->grammar == GRAMMAR_CACHE;
        tool = tool_named(argv[0], NULL);
        kind = tool ? tool->grammar : GRAMMAR_GENERIC;
        if (argv[0][0] == '-' || kind == GRAMMAR_CACHE)
            return;
    }
    job->is_nvcc = kind == GRAMMAR_NVCC;
    struct arguments arguments = expand(argv, job->is_nvcc, environment);
    struct command command = command_parse(arguments.words.items, kind);
    bool has_work = command.inputs.count || arguments.incomplete || kind == GRAMMAR_GENERIC;
    if (has_work && command.goal != GOAL_LIGHT && !command.uses_stream && !arguments.from_stream) {
        bool outputs_known = list_outputs(&job->outputs, &command, kind);
        /* rustc tells cargo about its outputs as it goes, and cargo acts on them at once. */
        bool restartable = outputs_known && !arguments.incomplete && kind != GRAMMAR_RUSTC &&
                           can_repeat(&command, environment) &&
                           can_rewrite(&job->outputs, &command.inputs);
        job->handling = restartable ? HANDLING_RESTART : HANDLING_ADMIT;
        job->has_nvcc_threads = command.has_nvcc_threads;
        job->compiler = must(strdup(text_basename(argv[0])));
        job->file = must(strdup(subject(&command, job->compiler)));
        job->keys = job_keys_make(path, &command);
    }
    words_free(&command.inputs);
    words_free(&arguments.words);
}

bool job_looks_like_compile(char *const *argv)
{
    bool has_goal = false, has_input = false;
    for (char *const *word = argv + 1; *word; word++) {
        has_goal |= text_list_has("-c -S -o", " ", *word);
        has_input |= !strchr(*word, ' ') && (has_extension(*word, SOURCE_EXTENSIONS) ||
                                             has_extension(*word, OBJECT_EXTENSIONS));
    }
    return has_goal && has_input;
}

void job_free(struct job *job)
{
    free(job->compiler);
    free(job->file);
    words_free(&job->outputs);
}
