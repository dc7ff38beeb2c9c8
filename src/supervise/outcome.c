#include "supervise/outcome.h"

static enum remedy go_leaner(struct retries *retries)
{
    retries->leaner_count++;
    return REMEDY_RETRY_LEANER;
}

static enum remedy give_up(enum mishap mishap)
{
    return mishap == MISHAP_KERNEL_KILL ? REMEDY_EXPLAIN : REMEDY_ACCEPT;
}

static enum remedy after_failure(struct retries *retries, const struct attempt_outcome *outcome)
{
    bool had_to_run_alone = retries->must_run_alone;
    bool was_alone = had_to_run_alone || !outcome->others_run;
    /* A compile error beside a full machine is common, and must not wait for the machine. */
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
    return outcome->mishap == MISHAP_NO_PIDS ? REMEDY_JUST_EXEC : give_up(outcome->mishap);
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
    default:
        return outcome->can_restart ? after_failure(retries, outcome) : give_up(outcome->mishap);
    }
}
