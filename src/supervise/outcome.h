/* What to do about an attempt that has ended. Pure. */
#pragma once

#include <stdbool.h>

enum mishap {
    MISHAP_NONE, /* it succeeded, or failed by itself */
    MISHAP_EVICTED,
    MISHAP_KERNEL_KILL, /* it failed while the kernel killed for memory */
    MISHAP_NO_PIDS,     /* it failed while a fork was refused */
};

enum remedy {
    REMEDY_ACCEPT,
    REMEDY_RETRY,
    REMEDY_RETRY_ONE_THREAD,
    REMEDY_EXPLAIN,
    REMEDY_JUST_EXEC, /* our own two processes may be the ones too many */
};

/* A job's standing, which each remedy advances, so that every job comes to an end. */
struct recovery {
    bool restartable;
    bool has_nvcc_threads;
    bool had_mishap;
    bool must_run_alone;
};

enum remedy recovery_choose(struct recovery *recovery, enum mishap mishap, bool others_run);
