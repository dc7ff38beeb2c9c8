#include "supervise/outcome.h"

enum remedy recovery_choose(struct recovery *recovery, enum mishap mishap, bool others_run)
{
    if (mishap == MISHAP_NONE)
        return REMEDY_ACCEPT;
    if (!recovery->restartable)
        return mishap == MISHAP_KERNEL_KILL ? REMEDY_EXPLAIN : REMEDY_ACCEPT;
    if (mishap == MISHAP_EVICTED)
        return REMEDY_RETRY;

    bool ran_alone = recovery->must_run_alone;
    recovery->must_run_alone = ran_alone || recovery->had_mishap || !others_run;
    recovery->had_mishap = true;
    if (mishap == MISHAP_KERNEL_KILL && recovery->has_nvcc_threads && (ran_alone || !others_run)) {
        recovery->has_nvcc_threads = false;
        return REMEDY_RETRY_ONE_THREAD;
    }
    /* One that merely happened to be alone gets another try: a neighbour may just have ended. */
    if (!ran_alone)
        return REMEDY_RETRY;
    return mishap == MISHAP_KERNEL_KILL ? REMEDY_EXPLAIN : REMEDY_JUST_EXEC;
}
