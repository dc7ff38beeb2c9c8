/* The plan: how many jobs are affordable, and the environment and command line that say so. Pure.
 */
#pragma once

#include "base/number.h"
#include "plan/settings.h"
#include "plan/tool_config.h"
#include "plan/variables.h"
#include "probe/machine.h"
#include "tools/job.h"

/* With the gate on, the gate decides how many compilers run, and the count only bounds the queue
 * and the steps that are no compilers. So a job counts as --job-memory over this: 64 MiB by
 * default. */
#define GATED_JOB_DIVISOR 96
/* A shell, the supervisor, its keeper, the driver and its stages. */
#define PIDS_PER_JOB 8

/* The size of a thread pool, for --pools and `buildguardctl threads`. */
#define POOL_VARIABLE "TOKENIZER_THREAD_POOL_SIZE"
#define POOL_THREADS_PER_CPU 2
#define POOL_MAX_THREADS 32

static inline uint64_t pool_size(uint64_t cpus, uint64_t threads_per_cpu, uint64_t max_threads)
{
    return min_u64(mul_u64(cpus, threads_per_cpu), max_threads);
}

enum gate_status {
    GATE_ON,
    GATE_DISABLED,
    GATE_NO_PRELOAD,
    GATE_NO_SHIM,
    GATE_IN_JOB,
    GATE_FOREIGN_PROC,
    GATE_NO_LEDGER,
    GATE_PARTIAL, /* it may not see this build's compilers, so the plan does not count on it */
};

/* What the explanations say besides the plan, which does not depend on any of it. */
struct plan_notes {
    const char *gap;        /* for GATE_PARTIAL: the cause and its remedy */
    const char *adjustment; /* a sentence on what was changed for Go, or NULL */
    const char *reason;     /* for the command's handling as a job; NULL if that is not known */
    enum job_handling handling;
    bool may_be_compile;
};

struct plan_input {
    const struct settings *settings;
    const struct machine *machine;
    char *const *environment;
    char *const *command; /* ends in NULL, and may be empty */
    enum gate_status gate;
    const char *shim;           /* what to preload, or NULL */
    bool command_is_job;        /* it is a compiler, and is gated itself */
    bool builds_ninja_tree;     /* the command is `cmake --build` of a tree made for ninja */
    struct tool_config config;  /* needed only where the gate is not on */
    const char *ninja_launcher; /* a program that adds the count to ninja's words, or NULL */
    struct plan_notes notes;
};

enum ninja_choice {
    NINJA_NOT_RUN,
    NINJA_HAS_OWN_JOBS,
    NINJA_HAS_JOBSERVER,
    NINJA_NO_COUNT,
    NINJA_FROM_USER,
    NINJA_FROM_PLAN,
    NINJA_FROM_CPUS,
};

struct plan {
    struct memory_bound memory; /* the binding one */
    uint64_t cpus;
    uint64_t nvcc_threads;
    uint64_t jobs_by_memory; /* may be 0; UNKNOWN when the headroom is */
    uint64_t jobs_by_pids;   /* UNKNOWN without a limit */
    uint64_t jobs;           /* at least 1; UNKNOWN when the headroom is */
    enum ninja_choice ninja;
    uint64_t cargo_jobs; /* for a -j on cargo's command line, or UNKNOWN */
    struct variables variables;
    struct words command;
};

/* How many jobs fit in the headroom, which may be none. */
uint64_t plan_jobs_by_memory(uint64_t headroom_bytes, uint64_t job_memory_bytes,
                             uint64_t nvcc_threads, bool gate_on);

void plan_make(const struct plan_input *input, struct plan *plan);
void plan_free(struct plan *plan);
