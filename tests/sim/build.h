/* One build in virtual time: a build tool, its supervisors and a kernel, around the real policy. */
#pragma once

#include "policy/policy.h"

#define UNIT_MAX_STEPS 768
#define BUILD_MAX_UNITS 400
#define BUILD_MAX_FAMILIES 16

/* A source file, as the memory that its compiler holds. */
struct unit {
    uint32_t family; /* below BUILD_MAX_FAMILIES */
    uint32_t flags;  /* enum job_flag */
    uint32_t source_bytes;
    uint32_t step_count;
    uint32_t step_kib[UNIT_MAX_STEPS];
};

struct build {
    uint64_t seed;
    uint64_t limit_bytes; /* the kernel's */
    uint64_t cap_bytes;   /* --memory, or UNKNOWN */
    uint64_t job_memory_bytes;
    uint64_t tool_bytes;     /* held by the build tool */
    uint64_t intruder_bytes; /* taken by another process, from intruder_ms on */
    uint32_t intruder_ms;
    uint32_t cpus;
    uint32_t stated_cpus;  /* --cpus */
    uint32_t cpu_permille; /* what a job uses: 1000 for a compiler, little for a stand-in */
    uint32_t parallelism;  /* the build tool's -j */
    uint32_t step_ms;
    uint32_t tick_ms; /* the resolution of virtual time */
    uint32_t lag_ms;  /* the most by which a supervisor wakes late */
    bool trace;       /* print every start, eviction and end */
    size_t unit_count;
    struct unit units[BUILD_MAX_UNITS];
};

/* What builds leave behind for the next. Start it zeroed. */
struct knowledge {
    struct curve recorded[BUILD_MAX_UNITS];
    struct family families[BUILD_MAX_FAMILIES];
};

struct outcome {
    bool finished; /* false if it hung, or if the kernel killed a job that nothing would retry */
    uint64_t wall_ms;
    double repeated; /* work that was thrown away, over the work that was needed */
    uint32_t kernel_kills;
    uint32_t most_restarts; /* of any one job */
    uint32_t most_passes;   /* later jobs that ended before one job did */
    uint32_t waited_count;  /* jobs that did not start at once */
    uint64_t peak_bytes;    /* of the jobs together */
    uint64_t decision_count;
};

/* Runs the build through the gate, or unguarded if knowledge is NULL. */
struct outcome build_run(const struct build *build, struct knowledge *knowledge);

/* The wall time of the fastest fixed -j below the first that the kernel would kill. */
uint64_t build_best_fixed_ms(struct build *build, uint32_t *best_parallelism);

/* No schedule beats the largest of memory-time over the limit, CPU time over the CPUs, and the
 * longest job. Few come near it. */
uint64_t build_lower_bound_ms(const struct build *build);
