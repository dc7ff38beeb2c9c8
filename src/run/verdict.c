#include "run/verdict.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#define NOT_MEMORY "not for lack of memory"
#define STATUS_TIMED_OUT 124 /* what timeout(1) exits with */
/* A build that vanished with less than this part of its limit free was probably killed for it. The
 * journal hears of a job only when it has grown by a quarter. */
#define TIGHT_LIMIT_DIVISOR 4

/* The signal that an exit status stands for, or 0. Real-time signals end no builds. */
static int signal_of(uint64_t status)
{
    bool is_signal = status > STATUS_SIGNAL_BASE && status <= STATUS_SIGNAL_BASE + SIGSYS;
    return is_signal ? (int)(status - STATUS_SIGNAL_BASE) : 0;
}

static char *describe_ending(uint64_t status)
{
    int number = signal_of(status);
    if (number)
        return text_format("was ended by signal %d (%s)", number, strsignal(number));
    return status == UNKNOWN ? text_format("failed")
                             : text_format("failed with status %" PRIu64, status);
}

static char *name_jobs(const struct verdict_job *job)
{
    uint64_t others = job->count - 1;
    return others ? text_format("%s and %" PRIu64 " other job%s", job->file, others,
                                text_plural(others))
                  : text_format("%s", job->file);
}

/* A launcher's build has no command, so only the failure of a part of it is known. */
static const char *name_failure(const struct verdict_facts *facts)
{
    return facts->status && (facts->status != UNKNOWN || facts->was_cut_off) ? "the build failed"
                                                                             : "a step failed";
}

static struct verdict blame_unfit(const struct verdict_facts *facts)
{
    AUTO_FREE char *jobs = name_jobs(&facts->unfit);
    const char *advice = facts->unfit.advice;
    return (struct verdict){CAUSE_MEMORY, text_format("%s because %s did not fit in memory. Try %s",
                                                      name_failure(facts), jobs,
                                                      advice ? advice : "a higher limit")};
}

/* The kernel counts kills for a whole cgroup, so the victim may have been no part of the build. */
static struct verdict blame_kills(const struct verdict_facts *facts)
{
    const char *file = facts->failed.file;
    uint64_t kills = facts->outside_kills;
    return (struct verdict){
        CAUSE_MEMORY,
        text_format("%s, probably for lack of memory: the kernel killed %" PRIu64
                    " process%s that buildguard does not manage%s%s%s. Try a limit above %s",
                    name_failure(facts), kills, kills == 1 ? "" : "es", file ? ", though " : "",
                    file ? file : "", file ? " failed too" : "", SIZE_TEXT(facts->limit_bytes))};
}

static struct verdict blame_job(const struct verdict_facts *facts)
{
    const struct verdict_job *job = &facts->failed;
    AUTO_FREE char *ending = describe_ending(job->status);
    AUTO_FREE char *others = text_format(", and %" PRIu64 " other job%s failed before it",
                                         job->count - 1, text_plural(job->count - 1));
    AUTO_FREE char *account =
        text_format("the job for %s %s%s", job->file, ending, job->count > 1 ? others : "");
    if (job->advice)
        return (struct verdict){CAUSE_UNKNOWN,
                                text_format("%s, perhaps for lack of memory: %s. Try %s",
                                            name_failure(facts), account, job->advice)};
    return (struct verdict){
        signal_of(job->status) ? CAUSE_SIGNAL : CAUSE_ERROR,
        text_format("%s, but " NOT_MEMORY ": %s", name_failure(facts), account)};
}

static struct verdict blame_signal(uint64_t status)
{
    AUTO_FREE char *ending = describe_ending(status);
    return (struct verdict){CAUSE_SIGNAL,
                            text_format("the build %s, " NOT_MEMORY,
                                        status == STATUS_TIMED_OUT ? "timed out" : ending)};
}

/* SIGKILL comes from the kernel, but also at a time limit. */
static struct verdict explain_cut_off(const struct verdict_facts *facts)
{
    if (facts->outside_kills == 0)
        return (struct verdict){
            CAUSE_SIGNAL, text_format("a signal ended the build, perhaps at a time limit; the "
                                      "kernel killed nothing, so it was " NOT_MEMORY)};
    if (facts->last_headroom_bytes < known_or(facts->limit_bytes, 0) / TIGHT_LIMIT_DIVISOR)
        return (struct verdict){
            CAUSE_MEMORY,
            text_format("the build was killed with %s free, so probably for lack of memory. Try a "
                        "larger --reserve, or a limit above %s",
                        SIZE_TEXT(facts->last_headroom_bytes), SIZE_TEXT(facts->limit_bytes))};
    /* A headroom above the limit is the machine's, and says nothing of a stated limit. */
    if (facts->last_headroom_bytes < facts->limit_bytes &&
        facts->last_headroom_bytes > facts->limit_bytes / 2)
        return (struct verdict){
            CAUSE_SIGNAL,
            text_format("a signal ended the build with %s free, so probably " NOT_MEMORY,
                        SIZE_TEXT(facts->last_headroom_bytes))};
    return (struct verdict){CAUSE_UNKNOWN,
                            text_format("a signal ended the build, unless it still runs in another "
                                        "container; nothing that was recorded shows why")};
}

/* The signal by which somebody stopped the build, as a status, or 0. Jobs get SIGHUP when their
 * build tool is killed, and some build tools cancel the other jobs when one has failed. */
static uint64_t find_stop(const struct verdict_facts *facts)
{
    int own = signal_of(facts->status), jobs = signal_of(facts->interrupted_status);
    if (own == SIGINT || own == SIGTERM || own == SIGHUP || own == SIGQUIT ||
        facts->status == STATUS_TIMED_OUT)
        return facts->status;
    return jobs && jobs != SIGHUP && !facts->failed.count ? facts->interrupted_status : 0;
}

struct verdict verdict_make(const struct verdict_facts *facts)
{
    if (facts->unfit.count)
        return blame_unfit(facts);
    if (facts->status == 0)
        return (struct verdict){CAUSE_NONE, NULL};
    if (find_stop(facts))
        return blame_signal(find_stop(facts));
    if (known_or(facts->outside_kills, 0))
        return blame_kills(facts);
    if (signal_of(facts->status) == SIGKILL || (facts->was_cut_off && facts->status == UNKNOWN))
        return explain_cut_off(facts);
    if (facts->failed.count)
        return blame_job(facts);
    if (facts->status == UNKNOWN)
        return (struct verdict){CAUSE_NONE, NULL};
    AUTO_FREE char *ending = describe_ending(facts->status);
    if (facts->outside_kills == UNKNOWN)
        return (struct verdict){CAUSE_UNKNOWN,
                                text_format("the build %s; no job ran out of memory", ending)};
    return (struct verdict){signal_of(facts->status) ? CAUSE_SIGNAL : CAUSE_ERROR,
                            text_format("the build %s, but " NOT_MEMORY, ending)};
}
