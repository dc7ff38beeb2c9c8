/* One build in virtual time: a build tool, its supervisors and a kernel, around the real policy.
 * It serves both `buildguardctl estimate` and the simulator in tests/sim. Pure. */
#pragma once

#include "policy/policy.h"

/* The build tool starts commands in the order of the list, each in one of its slots. A command is
 * one job, or several stages in a row. */
struct replay_job {
    uint32_t flags;  /* enum job_flag */
    uint32_t family; /* below POLICY_MAX_FAMILIES */
    uint32_t source_bytes;
    uint32_t architecture_count; /* as in struct policy_job */
    uint32_t work_ms;            /* its length with a CPU to itself; at least 1 */
    uint32_t cpu_permille;       /* of one CPU, while it runs at that speed */
    uint32_t setup_ms;           /* from when it may begin until it reaches the gate */

    /* What it holds in each equal part of its length; with no steps, what its curve says. */
    const uint32_t *step_kib;
    uint32_t step_count;
    struct curve curve;

    /* Of a command's first job. */
    uint32_t pause_ms;  /* the tool's own time between the last start or needed end and this one */
    uint32_t needed_by; /* the first job that cannot start until this command has ended, or 0 */

    /* A stage belongs to the command before it. Stages on different branches run side by side, and
     * those on branch 0 run beside no other. */
    bool is_stage;
    uint32_t branch;
};

enum replay_gate {
    REPLAY_UNGUARDED,
    REPLAY_GATED,
    REPLAY_IDEAL, /* jobs share memory as they do CPUs, by slowing down; this is cheap to compute */
};

struct replay_machine {
    uint64_t limit_bytes; /* the kernel's */
    uint64_t cap_bytes;   /* --memory, or UNKNOWN */
    uint64_t reserve_bytes;
    uint64_t job_memory_bytes;
    uint64_t other_bytes; /* held by the build tool and other programs */
    uint32_t cpus;
    uint32_t stated_cpus; /* --cpus */
    uint32_t slots;       /* the build tool's -j */

    /* With a tick, time passes in equal steps, and the kernel kills at the limit. Without one, it
     * jumps from event to event, and decisions come no more often than the jobs' lengths warrant.
     * Memory may then pass the limit unseen, so nothing is killed. */
    uint32_t tick_ms;
};

/* What builds leave behind for the next. */
struct replay_history {
    struct curve *recorded; /* one for each job */
    struct family families[POLICY_MAX_FAMILIES];
};

struct replay_event {
    const char *name; /* "start", "evict", "OOM" or "end" */
    size_t job;
    uint64_t time_ms;
    double progress_ms;
    uint64_t held_bytes;
    uint64_t used_bytes; /* on the whole machine */
};

/* How the simulator disturbs and watches a build. Each function is given `self`. */
struct replay_hooks {
    void *self;
    uint64_t (*lag_ms)(void *self); /* how late a supervisor wakes this time */
    uint64_t (*intruder_bytes)(void *self, uint64_t now_ms);
    void (*trace)(void *self, const struct replay_event *event);
};

struct replay {
    const struct replay_job *jobs;
    size_t job_count;
    struct replay_machine machine;
    enum replay_gate gate;
    struct replay_history *history;   /* for REPLAY_GATED, which adds to it */
    const struct replay_hooks *hooks; /* or NULL */
};

struct replay_outcome {
    bool finished; /* false if it hung, or if the kernel killed a job that nothing would retry */
    uint64_t wall_ms;
    uint64_t crowded_ms; /* under REPLAY_IDEAL: while the peaks of several jobs would not fit */
    double repeated;     /* work that was thrown away, over the work that was needed */
    uint32_t kernel_kills;
    uint32_t most_restarts; /* of any one job */
    uint32_t most_passes;   /* later jobs that ended before one job did */
    uint32_t waited_count;  /* jobs that did not start at once */
    uint64_t peak_bytes;    /* of the jobs together */
    uint64_t decision_count;
};

struct replay_outcome replay_run(const struct replay *replay);
