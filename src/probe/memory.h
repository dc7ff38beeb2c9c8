/* The memory limits that apply to this process, and how much is left under each. */
#pragma once

#include "probe/cgroup.h"

#include <stdint.h>

#define VARIABLE_ALLOCATABLE "BUILDGUARD_ALLOCATABLE"

enum memory_source {
    MEMORY_SOURCE_NONE,
    MEMORY_SOURCE_CGROUP_V2,
    MEMORY_SOURCE_CGROUP_V1,
    MEMORY_SOURCE_MEMINFO,
    MEMORY_SOURCE_OPTION,
    MEMORY_SOURCE_SLURM,
    MEMORY_SOURCE_OVERCOMMIT,
};

/* "cgroup-v2", "meminfo" and so on, as in the JSON; NULL for none. */
const char *memory_source_name(enum memory_source source);

/* Figures that could not be read are UNKNOWN. */
struct memory_bound {
    enum memory_source source;
    char *dir;              /* the cgroup, for those sources */
    const char *limit_name; /* the file, key or variable that gives the limit */
    uint64_t limit_bytes;
    uint64_t usage_bytes;
    uint64_t reclaimable_bytes; /* the part of usage that the kernel can drop: never tmpfs */
    uint64_t headroom_bytes;
};

struct memory {
    struct memory_bound *cgroup_bounds; /* each level that has a limit, innermost first */
    size_t cgroup_bound_count;
    /* MemTotal and MemAvailable, less what is not allocatable; source is NONE without them */
    struct memory_bound host;
    /* CommitLimit and Committed_AS; source is NONE unless vm.overcommit_memory is 2 */
    struct memory_bound commit;
    uint64_t swap_total_bytes;
    uint64_t swap_free_bytes;
};

void memory_read(const struct kernel *kernel, const struct cgroup *cgroup, struct memory *memory);

/* Reads the same bounds again, without looking for new ones. */
void memory_refresh(const struct kernel *kernel, const struct cgroup *cgroup,
                    struct memory *memory);
void memory_free(struct memory *memory);

/* The bound with the least headroom; its source is NONE when nothing could be read. */
const struct memory_bound *memory_tightest(const struct memory *memory);

/* The least headroom of any bound, if memory.stat is as far out of date as the kernel allows. It is
 * for the running system only, since it depends on the page size and the host's CPUs. */
uint64_t memory_sure_headroom_bytes(const struct memory *memory);

/* For how long in all the cgroup's processes have been stalled on memory at once. 0 without cgroup
 * v2 and pressure stall information. */
uint64_t memory_stall_us(const struct kernel *kernel, const struct cgroup *cgroup);

/* The bound with the lowest limit, the outermost of equals. Unlike the tightest, it stays the same
 * while usage moves, so processes can agree on it. */
const struct memory_bound *memory_lowest(const struct memory *memory);

/* How many processes the kernel has killed for memory in this cgroup or, with no cgroup in sight,
 * on the host. UNKNOWN before Linux 4.13. */
uint64_t memory_oom_kills(const struct kernel *kernel, const struct cgroup *cgroup);

/* Whether the host has free swap, and no cgroup keeps this one from using it. */
bool memory_can_swap(const struct kernel *kernel, const struct cgroup *cgroup,
                     const struct memory *memory);

/* The cgroup's file with that count, for the caller to free, and the count. NULL and UNKNOWN if no
 * cgroup has it. */
char *memory_find_oom_kills(const struct kernel *kernel, const struct cgroup *cgroup,
                            uint64_t *kills);

/* Whether one kill would take every process of the container, as Kubernetes arranges. */
bool memory_kills_whole_group(const struct kernel *kernel, const struct cgroup *cgroup);
