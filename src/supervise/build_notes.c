#include "supervise/build_notes.h"

#include "base/build_facts.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "ledger/tally.h"
#include "tools/configure_probe.h"
#include "tools/job.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static bool read_facts(struct build_facts *facts)
{
    return build_facts_parse(facts, environment_get(environ, VARIABLE_BUILD_FACTS));
}

void build_notes_join(const struct journal *journal)
{
    struct build_facts facts;
    if (read_facts(&facts) && tally_create(facts.items[FACT_TALLY_PATH]) && journal->state_dir)
        journal_copy_begin(journal->state_dir, facts.items[FACT_ID]);
}

/* ninja and pip give their jobs a pipe, so the terminal is reached through the build's process. */
static int open_terminal(const struct build_facts *facts)
{
    AUTO_FREE char *link = text_format("/proc/%s/fd/2", facts->items[FACT_PID]);
    struct stat status;
    if (stat(link, &status) != 0 || !S_ISCHR(status.st_mode) ||
        !build_facts_is_for_messages(facts, &status))
        return -1;
    return open(link, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
}

void build_notes_point_to_watch(void)
{
    /* A build tool's progress line may be unfinished. */
    static const char HINT[] =
        "\nbuildguard: jobs are waiting for memory; `buildguardctl watch` shows which, and why\n";
    struct build_facts facts;
    AUTO_CLOSE int fd = read_facts(&facts) ? open_terminal(&facts) : -1;
    struct tally *tally = isatty(fd) ? tally_open(facts.items[FACT_TALLY_PATH]) : NULL;
    if (!tally)
        return;
    if (!atomic_exchange(&tally->has_pointed_to_watch, true)) {
        /* Under `stty tostop`, a write from the background would stop this job. */
        sigset_t stop, mask;
        sigemptyset(&stop);
        sigaddset(&stop, SIGTTOU);
        sigprocmask(SIG_BLOCK, &stop, &mask);
        if (write(fd, HINT, sizeof HINT - 1) > 0)
            log_line("the wait is long, so the terminal was told of buildguardctl watch");
        sigprocmask(SIG_SETMASK, &mask, NULL);
    }
    tally_close(tally);
}

void build_notes_count_cache_miss(const char *state_dir)
{
    build_notes_join(&(struct journal){.state_dir = state_dir});
    struct build_facts facts;
    struct tally *tally = read_facts(&facts) ? tally_open(facts.items[FACT_TALLY_PATH]) : NULL;
    if (!tally)
        return;
    tally->cache_miss_count++;
    tally_close(tally);
}

/* Of two jobs that end at the same moment, either will do. */
static void name_job(struct tally_job *job, const char *file, const struct journal_ending *ending)
{
    if (atomic_exchange(&job->is_being_written, true))
        return;
    size_t cut = sub_u64(strlen(file), sizeof job->file - sizeof "...");
    stpcpy(stpcpy(job->file, cut ? "..." : ""), file + cut);
    snprintf(job->advice, sizeof job->advice, "%s", ending->advice ? ending->advice : "");
    job->status = ending->status;
    job->is_being_written = false;
}

static bool is_probe(const char *file)
{
    AUTO_FREE char *dir = getcwd(NULL, 0);
    return configure_probe_matches(file, dir);
}

void build_notes_leave(const struct journal *journal, const struct journal_ending *ending)
{
    if (!journal->wait_ms && !journal->restart_count && !ending->spill_bytes &&
        strcmp(ending->outcome, JOURNAL_OUTCOME_OK) == 0)
        return;
    struct build_facts facts;
    struct tally *tally = read_facts(&facts) ? tally_open(facts.items[FACT_TALLY_PATH]) : NULL;
    if (!tally)
        return;
    AUTO_FREE char *label = job_label(journal->file, journal->stage);
    tally->waited_count += journal->wait_ms > 0;
    tally->restarted_count += journal->restart_count > 0;
    tally->spilled_count += ending->spill_bytes > 0;
    tally->kernel_kill_count += ending->kernel_kill_count;
    if (strcmp(ending->outcome, JOURNAL_OUTCOME_OUT_OF_MEMORY) == 0 && tally->unfit.count++ == 0)
        name_job(&tally->unfit, label, ending);
    if (strcmp(ending->outcome, JOURNAL_OUTCOME_FAILED) == 0 && !is_probe(journal->file)) {
        tally->failed.count++;
        name_job(&tally->failed, label, ending);
    }
    if (strcmp(ending->outcome, JOURNAL_OUTCOME_INTERRUPTED) == 0)
        tally->interrupted_status = (uint32_t)known_or(ending->status, 0);
    tally_close(tally);
}
