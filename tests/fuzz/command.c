/* Texts: a compiler's command line, a word on each line; the environment, likewise; then the names
 * and contents of response files. */
#include "fuzz.h"

#include "base/file.h"
#include "tools/arguments.h"
#include "tools/identify.h"
#include "tools/job.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

static void enter_source_tree(void)
{
    static const char *const FILES[] = {"a.c", "a.o", "a.s",    "a.out", "b.cu",
                                        "p.c", "x.h", "lib.rs", "d/a.c"};
    bool entered = chdir(fuzz_scratch_dir()) == 0;
    assert(entered);
    if (mkdir("d", 0700) != 0)
        return; /* it is filled already */
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        close(file_open_in(".", FILES[i], O_WRONLY | O_CREAT));
    bool made =
        mkfifo("pipe", 0600) == 0 && mkfifo("p.o", 0600) == 0 && symlink("a.c", "link") == 0;
    assert(made);
}

/* Keeps paths inside the tree, so that a failure repeats on any machine. */
static void blunt_paths(char *text)
{
    for (char *slash = text; (slash = strchr(slash, '/')); slash++) {
        bool is_known = text_starts_with(slash, "/dev/std") || text_starts_with(slash, "/dev/null");
        if (!is_known && (slash == text || !isalnum((unsigned char)slash[-1])))
            *slash = '_';
    }
}

static struct words split_lines(const char *text)
{
    struct words lines = {0};
    AUTO_FREE char *copy = must(strdup(text ? text : ""));
    char *rest = copy;
    do
        words_add(&lines, strsep(&rest, "\n"));
    while (rest);
    return lines;
}

static char *as_response_file(char *const *words)
{
    struct capture capture;
    FILE *out = capture_begin(&capture);
    for (; *words; words++) {
        fputc('"', out);
        for (const char *at = *words; *at; at++)
            fprintf(out, strchr("\"\\", *at) ? "\\%c" : "%c", *at);
        fputs("\"\r\n", out);
    }
    return capture_end(&capture);
}

static void check_quoting(const struct words *words)
{
    AUTO_FREE char *text = as_response_file(words->items);
    AUTO_WORDS struct words again = {0};
    arguments_split(text, &again);
    assert(again.count == words->count);
    for (size_t i = 0; i < words->count; i++)
        assert(strcmp(again.items[i], words->items[i]) == 0);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_ino == second.st_ino;
}

/* A restart may remove the output, and reads everything again. */
static void check_restart_is_safe(const struct job *job)
{
    if (!job->output)
        return;
    assert(!argument_is_stream(job->output));
    struct stat status;
    bool may_be_removed = stat(job->output, &status) == 0 && S_ISREG(status.st_mode);
    for (size_t i = 0; may_be_removed && i < job->watched_files.count; i++)
        assert(!is_same_file(job->output, job->watched_files.items[i]));
}

static void check_pipe_is_read_once(struct words *argv, const struct tool *tool)
{
    words_add(argv, "-O2"); /* in case the last option wants a value */
    words_add(argv, "pipe");
    struct job job;
    job_classify(&job, &(struct compiler_call){"x.h", argv->items, NULL, tool});
    assert(job.handling != HANDLING_RESTART);
    job_free(&job);
}

static void check_job(char *const *argv, const struct tool *tool, char *const *environment)
{
    struct job job;
    job_classify(&job, &(struct compiler_call){"x.h", argv, environment, tool});
    assert(job.reason && job.leaner_count <= JOB_MAX_LEANER);
    if (job.handling != HANDLING_PASS)
        assert(job.file && job.compiler && job.advice && job.keys.family && job.keys.exact);
    if (job.handling == HANDLING_RESTART)
        check_restart_is_safe(&job);
    job_free(&job);
}

void fuzz_one(const struct words *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        blunt_paths(texts->items[i]);
    AUTO_WORDS struct words argv = split_lines(texts->items[0]);
    AUTO_WORDS struct words environment = split_lines(fuzz_text(texts, 1));
    const struct tool *tool = tool_named(argv.items[0], "hipcc");
    check_quoting(&argv);
    if (!tool)
        return;

    AUTO_FREE char *start_dir = must(getcwd(NULL, 0));
    enter_source_tree();
    fuzz_serve_files(texts, 2);
    check_job(argv.items, tool, NULL);
    check_job(argv.items, tool, environment.items);
    check_pipe_is_read_once(&argv, tool);
    bool returned = chdir(start_dir) == 0; /* libFuzzer's own paths may be relative */
    assert(returned);
}
