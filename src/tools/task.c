#include "tools/task.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/hash.h"
#include "base/secrets.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Enough to tell tasks apart in a report. */
#define MAX_NAME_BYTES 160

const struct tool TASK_TOOL = {.grammar = GRAMMAR_TASK};

/* The program by its own name, and then its arguments. */
static char *make_name(char *const *argv, char *const *environment)
{
    AUTO_WORDS struct words words = {0};
    words_add(&words, text_basename(argv[0]));
    words_add_all(&words, argv + 1);
    char *name = secrets_shell_line(words.items, environment);
    if (strlen(name) > MAX_NAME_BYTES) {
        char *end = name + MAX_NAME_BYTES - strlen("...");
        while (end > name && (*end & 0xc0) == 0x80) /* not within a UTF-8 character */
            end--;
        memcpy(end, "...", sizeof "...");
    }
    return name;
}

/* Of each word only what follows its last slash, since trees move. */
static uint64_t hash_words(uint64_t seed, char *const *words, bool with_options)
{
    for (; *words; words++)
        if (with_options || (**words != '-' && (*words)[strspn(*words, "0123456789")]))
            seed = hash_text(seed, text_basename(*words));
    return seed;
}

static uint64_t hash_place(uint64_t seed)
{
    AUTO_FREE char *dir = getcwd(NULL, 0);
    return hash_text(seed, dir ? text_basename(dir) : "");
}

char *task_describe_runner(char *const *command, long pid)
{
    /* Without its options and numbers, so that another -j is the same runner. */
    return text_format("%ld %" PRIx64, pid, hash_place(hash_words(0, command, false)));
}

void task_describe(struct job *job, const struct compiler_call *call)
{
    job->is_task = true;
    job->advice = "give it less to do at once";
    free(job->file);
    job->file = make_name(call->argv, call->environment);
    /* A runner's tasks are siblings even where each is a program of its own, as under ctest. */
    const char *runner = environment_get(environ, VARIABLE_RUNNER);
    const char *runner_key = runner ? strchr(runner, ' ') : NULL;
    job->keys.family =
        JOB_KEY_NONZERO | (runner_key ? hash_text(0, runner_key) : hash_place(job->keys.compiler));
    job->keys.compiler = job->keys.family;
}

void task_classify(struct job *job, const struct compiler_call *call)
{
    const char *program = text_basename(call->argv[0]);
    uint64_t named = hash_place(hash_words(0, call->argv, true)), exact = named;
    for (char *const *word = call->argv + 1; *word; word++)
        exact = hash_text(exact, *word);
    *job = (struct job){
        .handling = HANDLING_ADMIT,
        .reason = "it is a task, and --idempotent does not declare that it may be run again",
        .compiler = must(strdup(program)),
        .keys = {.compiler = hash_text(0, program),
                 .named = named | JOB_KEY_NONZERO,
                 .exact = exact | JOB_KEY_NONZERO},
    };
    task_describe(job, call);
}

void task_declare_idempotent(struct job *job, const struct compiler_call *call)
{
    enum grammar grammar = call->tool->grammar;
    if (job->handling == HANDLING_PASS || job->uses_stream ||
        (grammar != GRAMMAR_TASK && grammar != GRAMMAR_GENERIC))
        return;
    job->handling = HANDLING_RESTART;
    job->reason = "--idempotent declares that it may be run again";
    job->is_idempotent = job->may_take_tokens = true;
    free(job->output);
    job->output = NULL;
    words_free(&job->watched_files);
    /* Test harnesses and thread pools start a worker for each CPU that they may use. */
    job->leaner[0] = (struct leaner_retry){.on_one_cpu = true};
    job->leaner_count = 1;
}
