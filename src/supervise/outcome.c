#include "supervise/outcome.h"

#include "base/exec.h"
#include "base/message.h"
#include "base/number.h"

#include <signal.h>
#include <string.h>

static enum remedy go_leaner(struct retries *retries)
{
    retries->leaner_count++;
    return REMEDY_RETRY_LEANER;
}

static enum remedy give_up(enum mishap mishap)
{
    return mishap == MISHAP_KERNEL_KILL ? REMEDY_EXPLAIN : REMEDY_ACCEPT;
}

void outcome_begin_spilling(struct retries *retries)
{
    retries->spill = SPILL_NOW;
    retries->leaner_count = retries->leaner_total;
    retries->must_run_alone = true;
}

static enum remedy spill(struct retries *retries)
{
    outcome_begin_spilling(retries);
    return REMEDY_RETRY_SPILLED;
}

/* A job is spilled before it is certain that it cannot fit. So unless that has become certain, it
 * gets the run that it would have had without spilling. */
static enum remedy after_spilled_failure(struct retries *retries,
                                         const struct attempt_outcome *outcome)
{
    bool is_own_failure = outcome->mishap == MISHAP_FAILED_SPILLED;
    if (!outcome->can_restart || outcome->cannot_fit || retries->was_killed_alone)
        return is_own_failure ? REMEDY_ACCEPT : REMEDY_EXPLAIN;
    retries->spill = is_own_failure ? SPILL_AFTER_KILL : SPILL_NEVER;
    return REMEDY_RETRY_UNSPILLED;
}

static enum remedy after_failure(struct retries *retries, const struct attempt_outcome *outcome)
{
    bool had_to_run_alone = retries->must_run_alone;
    bool was_alone = had_to_run_alone || !outcome->others_run;
    if (was_alone && outcome->should_wait && outcome->mishap == MISHAP_KERNEL_KILL)
        return REMEDY_WAIT_AND_RETRY;
    retries->must_run_alone = was_alone || retries->has_failed;
    retries->has_failed = true;
    if (outcome->mishap != MISHAP_NO_PIDS && was_alone &&
        retries->leaner_count < retries->leaner_total)
        return go_leaner(retries);
    /* One that merely happened to be alone gets another try: another job may just have ended. */
    if (!had_to_run_alone)
        return REMEDY_RETRY;
    if (outcome->mishap == MISHAP_KERNEL_KILL && retries->spill != SPILL_NEVER) {
        retries->was_killed_alone = true;
        return spill(retries);
    }
    return outcome->mishap == MISHAP_NO_PIDS ? REMEDY_JUST_EXEC : give_up(outcome->mishap);
}

/* Files that filled the disk go with the other jobs. Nothing says that those are in the way of a
 * failure that is unexplained, so that does not wait for them. */
static enum remedy retry_once(struct retries *retries, const struct attempt_outcome *outcome)
{
    if (!outcome->can_restart || retries->must_run_alone ||
        (retries->has_failed && outcome->mishap == MISHAP_UNEXPLAINED))
        return REMEDY_ACCEPT;
    retries->has_failed = true;
    retries->must_run_alone = outcome->mishap == MISHAP_NO_SPACE;
    return REMEDY_RETRY;
}

enum remedy outcome_choose_remedy(struct retries *retries, const struct attempt_outcome *outcome)
{
    switch (outcome->mishap) {
    case MISHAP_NONE:
        return REMEDY_ACCEPT;
    case MISHAP_EVICTED:
        return REMEDY_RETRY;
    case MISHAP_OUTGREW:
        return go_leaner(retries);
    case MISHAP_MADE_WAY:
        return REMEDY_WAIT_AND_RETRY;
    case MISHAP_TOO_LARGE:
        return spill(retries);
    case MISHAP_UNEXPLAINED:
    case MISHAP_NO_SPACE:
        return retry_once(retries, outcome);
    case MISHAP_SPILL_FAILED:
    case MISHAP_FAILED_SPILLED:
        return after_spilled_failure(retries, outcome);
    default:
        return outcome->can_restart ? after_failure(retries, outcome) : give_up(outcome->mishap);
    }
}

static const struct {
    const char *text;
    enum evidence evidence;
} PHRASES[] = {
    /* strsignal's words, as gcc, clang, nvcc and shells quote them; then collect2's and rustc's. */
    {"Killed", EVIDENCE_MEMORY},
    {"Terminated", EVIDENCE_MEMORY},
    {"Aborted", EVIDENCE_MEMORY},
    {"Segmentation fault", EVIDENCE_MEMORY},
    {"Bus error", EVIDENCE_MEMORY},
    {"signal terminated", EVIDENCE_MEMORY},
    {"due to signal", EVIDENCE_MEMORY},
    {"by signal", EVIDENCE_MEMORY},
    {"with signal", EVIDENCE_MEMORY},
    {"signal: ", EVIDENCE_MEMORY},

    {"ut of memory", EVIDENCE_MEMORY},
    {"emory exhausted", EVIDENCE_MEMORY},
    {"annot allocate", EVIDENCE_MEMORY},
    {"emory allocation", EVIDENCE_MEMORY},
    {"bad_alloc", EVIDENCE_MEMORY},
    {"MemoryError", EVIDENCE_MEMORY},

    {"o space left on device", EVIDENCE_NO_SPACE},
    {"quota exceeded", EVIDENCE_NO_SPACE},

    {"error:", EVIDENCE_ERROR},
};

static enum evidence read_line(const char *line, size_t length)
{
    /* Compilers quote the source behind a bar, and the source may say anything. */
    if (memmem(line, length, " | ", 3))
        return EVIDENCE_NONE;
    for (size_t i = 0; i < COUNT_OF(PHRASES); i++)
        if (memmem(line, length, PHRASES[i].text, strlen(PHRASES[i].text)))
            return PHRASES[i].evidence;
    return EVIDENCE_NONE;
}

enum evidence outcome_read_evidence(int wait_status, const char *messages, size_t length)
{
    /* A script passes a signal on as a status. 255 is what some compilers give for any error. */
    int number = wait_status < 0 ? 0 : exit_status_of(wait_status) - STATUS_SIGNAL_BASE;
    enum evidence strongest = number > 0 && number < NSIG ? EVIDENCE_MEMORY : EVIDENCE_NONE;
    for (size_t at = 0, line_length; at < length; at += line_length + 1) {
        const char *end = memchr(messages + at, '\n', length - at);
        line_length = end ? (size_t)(end - messages) - at : length - at;
        enum evidence evidence = read_line(messages + at, line_length);
        strongest = evidence > strongest ? evidence : strongest;
    }
    return strongest;
}
