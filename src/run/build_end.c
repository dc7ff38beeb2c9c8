#include "run/build_end.h"

#include "base/build_facts.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/log.h"
#include "base/message.h"
#include "base/number.h"
#include "base/size.h"
#include "ledger/tally.h"
#include "run/verdict.h"
#include "shim/outside.h"
#include "store/journal.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* The reader of a full pipe may be waiting for the command's exit before it reads. */
#define FULL_PIPE_WAIT_MS 1000
#define WATCH_INTERVAL_MS 200
#define MAX_COUNTER_FILE_BYTES 4096

static uint64_t count_kills(const struct build_facts *facts)
{
    AUTO_FREE char *text =
        file_read(facts->items[FACT_OOM_KILLS_PATH], MAX_COUNTER_FILE_BYTES, NULL);
    return number_by_key(text, "oom_kill");
}

static void extend(char **text, const char *separator, char *part)
{
    char *start = *text;
    *text = text_format("%s%s%s", start ? start : "", start ? separator : "", part);
    free(start);
    free(part);
}

static void add_count(char **text, const char *verb, uint32_t count, const char *rest)
{
    if (count)
        extend(text, ", ",
               text_format("%s %" PRIu32 " job%s%s", verb, count, text_plural(count), rest));
}

/* NULL if nothing happened. */
static char *describe_events(const struct tally *tally, uint64_t outside)
{
    char *text = NULL;
    add_count(&text, "held back", tally->waited_count, " until memory was free");
    add_count(&text, "restarted", tally->restarted_count, "");
    add_count(&text, "spilled", tally->spilled_count, " to disk");
    uint64_t kills = outside + tally->kernel_kill_count;
    AUTO_FREE char *share = text_format(", including %" PRIu64, outside);
    if (kills)
        extend(&text, "; ",
               text_format("memory ran out and the kernel killed %" PRIu64 " process%s%s%s", kills,
                           kills == 1 ? "" : "es", outside && outside < kills ? share : "",
                           outside ? " that buildguard does not manage" : ""));
    return text;
}

/* The program that was killed outside the gate or, failing that, the largest there; or NULL. */
static char *describe_outsider(const struct build_facts *facts, uint64_t kills, bool has_line)
{
    struct outside_note note;
    bool was_killed = kills && outside_recall(facts, OUTSIDE_KILLED, &note);
    if (!was_killed &&
        !((has_line || outside_has_huge(facts)) && outside_recall(facts, OUTSIDE_LARGEST, &note)))
        return NULL;
    AUTO_FREE char *name = text_shell_quote(note.name);
    if (was_killed)
        return text_format("%s was killed, and `--compiler %s` would make it wait for memory", name,
                           name);
    return text_format("%s took %s unchecked, and `--compiler %s` would make it wait for memory",
                       name, SIZE_TEXT(note.figure), name);
}

/* A job may have been killed while it wrote the texts. */
static struct verdict_job recall_job(struct tally_job *job)
{
    job->file[sizeof job->file - 1] = job->advice[sizeof job->advice - 1] = '\0';
    return (struct verdict_job){job->count, job->status, job->count ? job->file : NULL,
                                *job->advice ? job->advice : NULL};
}

static struct verdict judge(struct tally *tally, const struct journal_finish *finish,
                            const struct build_facts *facts)
{
    return verdict_make(&(struct verdict_facts){
        .status = finish->status,
        .outside_kills = finish->outside_kills,
        .limit_bytes = number_parse(facts->items[FACT_LIMIT_BYTES]),
        .last_headroom_bytes = UNKNOWN,
        .unfit = recall_job(&tally->unfit),
        .failed = recall_job(&tally->failed),
        .interrupted_status = tally->interrupted_status,
    });
}

static void say(const char *line, bool points_to_report, const struct settings *settings)
{
    AUTO_FREE char *dir = settings->state_dir ? text_shell_quote(settings->state_dir) : NULL;
    AUTO_FREE char *pointer =
        text_format("; see `buildguardctl report%s%s`", dir ? " --state-dir " : "", dir ? dir : "");
    log_line("the build has ended: %s", line);
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (!settings->quiet && poll(&output, 1, FULL_PIPE_WAIT_MS) > 0 && output.revents == POLLOUT)
        message("%s%s", line, points_to_report ? pointer : "");
}

static void close_build(struct tally *tally, const struct journal_finish *finish,
                        const struct build_facts *facts, bool had_jobs,
                        const struct settings *settings)
{
    uint64_t outside_kills = known_or(finish->outside_kills, 0);
    struct verdict verdict = judge(tally, finish, facts);
    /* A command that had no job is no build to judge, and without a status a failed job may have
     * been meant to fail. */
    bool is_judged =
        verdict.cause == CAUSE_MEMORY || (verdict.text && had_jobs && finish->status != UNKNOWN);
    bool is_told = is_judged && verdict.cause == CAUSE_MEMORY && !tally->unfit.count;
    AUTO_FREE char *events = describe_events(tally, is_told ? 0 : outside_kills);
    bool blames_memory = is_judged && verdict.cause == CAUSE_MEMORY;
    char *outsider = describe_outsider(facts, outside_kills, events || blames_memory);
    if (outsider)
        extend(is_told ? &verdict.text : &events, "; ", outsider);
    bool points_to_report = *facts->items[FACT_BUILDS_PATH] && !settings->report;
    if (events)
        say(events, points_to_report && verdict.cause != CAUSE_MEMORY, settings);
    if (is_judged)
        say(verdict.text, points_to_report && verdict.cause == CAUSE_MEMORY, settings);
    free(verdict.text);
}

void build_end(uint64_t status, const struct settings *settings, report_printer *print_report)
{
    struct build_facts facts;
    if (!build_facts_parse(&facts, environment_get(environ, VARIABLE_BUILD_FACTS)))
        return;
    const char *path = facts.items[FACT_BUILDS_PATH];
    AUTO_FREE char *state_dir = must(strndup(path, (size_t)(text_basename(path) - path)));
    uint64_t kills = count_kills(&facts);
    /* Only a step has ended. The count is kept, since the cgroup may be gone before a report. */
    if (build_facts_are_of_steps(&facts)) {
        if (*path)
            journal_kills(state_dir, facts.items[FACT_ID], kills);
        return;
    }
    static struct tally no_jobs;
    struct tally *opened = tally_open(facts.items[FACT_TALLY_PATH]);
    struct tally *tally = opened ? opened : &no_jobs;
    bool had_jobs = unlink(facts.items[FACT_TALLY_PATH]) == 0;
    uint64_t known_kills =
        add_u64(number_parse(facts.items[FACT_OOM_KILLS]), tally->kernel_kill_count);
    struct journal_finish finish = {
        .build_id = facts.items[FACT_ID],
        .status = status,
        .outside_kills = kills == UNKNOWN ? UNKNOWN : sub_u64(kills, known_kills),
    };
    if (*path)
        journal_finish(state_dir, &finish, had_jobs);
    if (print_report)
        print_report(settings);
    if (tally->cache_miss_count && !settings->quiet)
        message("ccache missed %" PRIu32 " nvcc command%s with our NVCC_THREADS=1; to use a cache "
                "that was filled without buildguard, add `--nvcc-threads keep`",
                tally->cache_miss_count, text_plural(tally->cache_miss_count));
    close_build(tally, &finish, &facts, had_jobs, settings);
    if (opened)
        tally_close(opened);
}

bool build_end_is_ours(void)
{
    AUTO_FREE char *own_id = text_format("%d,", getpid());
    const char *facts = environment_get(environ, VARIABLE_BUILD_FACTS);
    return facts && text_starts_with(facts, own_id);
}

/* To keep stderr open after the command has closed it would hang a reader that waits for its end.
 */
static void await_exit(pid_t pid, int pidfd)
{
    AUTO_FREE char *link = text_format("/proc/%d/fd/2", pid);
    struct pollfd ended = {.fd = pidfd, .events = POLLIN};
    /* A process closes its files a moment before it has ended, so one look is not enough. */
    for (int missed_count = 0; poll(&ended, 1, missed_count < 2 ? WATCH_INTERVAL_MS : -1) <= 0;) {
        struct stat own, commands;
        bool is_shared = fstat(STDERR_FILENO, &own) == 0 && stat(link, &commands) == 0 &&
                         own.st_dev == commands.st_dev && own.st_ino == commands.st_ino;
        missed_count = is_shared ? 0 : missed_count + 1;
        if (missed_count == 2)
            file_drop_descriptors(pidfd, -1);
    }
}

static _Noreturn void watch(pid_t pid, int pidfd, const struct settings *settings)
{
    setsid(); /* so that Ctrl-C does not end it */
    signal(SIGPIPE, SIG_IGN);
    log_set_file(settings->log_file);
    file_close_all_but((int[]){STDERR_FILENO, pidfd}, 2);
    await_exit(pid, pidfd);
    build_end(UNKNOWN, settings, NULL);
    _exit(0);
}

void build_end_watch(const struct settings *settings)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    pid_t pid = getpid();
    if (pid == 1 || is_subreaper) {
        log_line("the build's end will not be seen, because a watcher would become its child");
        return;
    }
    AUTO_CLOSE int pidfd = file_above_stdio((int)syscall(__NR_pidfd_open, pid, 0));
    /* This child sends no SIGCHLD, which could stay pending for the command. */
    long child = pidfd < 0 ? -1 : syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        if (fork() == 0)
            watch(pid, pidfd, settings);
        _exit(0);
    }
    if (child < 0)
        log_failure("watch for the end of", "the build", errno);
    else
        TEMP_FAILURE_RETRY(waitpid((pid_t)child, NULL, __WALL));
}
