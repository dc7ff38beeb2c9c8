/* A made-up build for src/replay, on a machine with late supervisors and other programs. */
#pragma once

#include "replay/replay.h"

#define UNIT_MAX_STEPS 768
#define BUILD_MAX_UNITS 400

/* A source file, as the memory that its compiler holds. */
struct unit {
    uint32_t family; /* below POLICY_MAX_FAMILIES */
    uint32_t flags;  /* enum job_flag */
    uint32_t source_bytes;
    uint32_t step_count;
    uint32_t step_kib[UNIT_MAX_STEPS];
};

struct build {
    uint64_t seed;
    struct replay_machine machine; /* its reserve is always the default */
    uint64_t intruder_bytes;       /* taken by another process, from intruder_ms on */
    uint32_t intruder_ms;
    uint32_t cpu_permille; /* what a job uses: 1000 for a compiler, little for a stand-in */
    uint32_t step_ms;
    uint32_t lag_ms; /* the most by which a supervisor wakes late */
    bool trace;      /* print every start, eviction and end */
    /* With architectures, a unit is that many like stages, of which this many run at once. Units
     * times architectures must not exceed BUILD_MAX_UNITS. */
    uint32_t architecture_count;
    uint32_t thread_count;
    size_t unit_count;
    struct unit units[BUILD_MAX_UNITS];
};

/* What builds leave behind for the next. Start it zeroed. */
struct knowledge {
    struct curve recorded[BUILD_MAX_UNITS];
    struct replay_history history;
};

/* Runs the build through the gate, or unguarded if knowledge is NULL. */
struct replay_outcome build_run(const struct build *build, struct knowledge *knowledge);

/* The wall time of the fastest fixed -j below the first that the kernel would kill, with the best
 * number of threads. */
uint64_t build_best_fixed_ms(struct build *build, uint32_t *best_parallelism);

/* No schedule beats the largest of memory-time over the limit, CPU time over the CPUs, and the
 * longest job. Few come near it. */
uint64_t build_lower_bound_ms(const struct build *build);
