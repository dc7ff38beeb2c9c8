#include "probe/memory.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"

#include <string.h>

/* cgroup v1 spells "no limit" as the largest multiple of the page size below 2^63. */
#define UNLIMITED_FROM_BYTES (UINT64_C(1) << 62)

const char *memory_source_name(enum memory_source source)
{
    static const char *const NAMES[] = {NULL,      "cgroup-v2", "cgroup-v1",
                                        "meminfo", "option",    "slurm"};
    return (size_t)source < COUNT_OF(NAMES) ? NAMES[source] : NULL;
}

static void lower_limit(struct memory_bound *bound, const char *name, uint64_t limit_bytes)
{
    if (limit_bytes < min_u64(bound->limit_bytes, UNLIMITED_FROM_BYTES)) {
        bound->limit_bytes = limit_bytes;
        bound->limit_name = name;
    }
}

static void read_limit(const struct kernel *kernel, struct memory_bound *bound, const char *name)
{
    lower_limit(bound, name, kernel_read_number(kernel, bound->dir, name));
}

static uint64_t sum_keys(const char *stat, const char *const *keys, size_t key_count)
{
    uint64_t sum = UNKNOWN;
    for (size_t i = 0; i < key_count; i++) {
        uint64_t bytes = number_by_key(stat, keys[i]);
        if (bytes != UNKNOWN)
            sum = add_u64(known_or(sum, 0), bytes);
    }
    return sum;
}

static void read_v2(const struct kernel *kernel, struct memory_bound *bound)
{
    static const char *const KEYS[] = {"active_file", "inactive_file", "slab_reclaimable"};
    read_limit(kernel, bound, "memory.max");
    read_limit(kernel, bound, "memory.high");
    if (bound->limit_bytes == UNKNOWN)
        return;
    AUTO_FREE char *stat = kernel_read(kernel, bound->dir, "memory.stat");
    bound->reclaimable_bytes = sum_keys(stat, KEYS, COUNT_OF(KEYS));
    bound->usage_bytes = kernel_read_number(kernel, bound->dir, "memory.current");
}

static void read_v1(const struct kernel *kernel, struct memory_bound *bound, bool may_inherit)
{
    static const char *const KEYS[] = {"total_active_file", "total_inactive_file"};
    static const char INHERITED[] = "hierarchical_memory_limit";
    read_limit(kernel, bound, "memory.limit_in_bytes");
    if (bound->limit_bytes == UNKNOWN && !may_inherit)
        return;
    AUTO_FREE char *stat = kernel_read(kernel, bound->dir, "memory.stat");
    lower_limit(bound, INHERITED, number_by_key(stat, INHERITED));
    if (bound->limit_bytes == UNKNOWN)
        return;
    bound->reclaimable_bytes = sum_keys(stat, KEYS, COUNT_OF(KEYS));
    bound->usage_bytes = kernel_read_number(kernel, bound->dir, "memory.usage_in_bytes");
}

/* may_inherit spares memory.stat, which is slow near the root, where it cannot show a limit. */
static void read_level(const struct kernel *kernel, struct memory_bound *bound, bool may_inherit)
{
    bound->limit_bytes = bound->usage_bytes = bound->reclaimable_bytes = UNKNOWN;
    if (bound->source == MEMORY_SOURCE_CGROUP_V2)
        read_v2(kernel, bound);
    else
        read_v1(kernel, bound, may_inherit);
    uint64_t held_bytes =
        sub_u64(known_or(bound->usage_bytes, 0), known_or(bound->reclaimable_bytes, 0));
    bound->headroom_bytes = sub_u64(bound->limit_bytes, held_bytes);
}

static void read_host(const struct kernel *kernel, struct memory *memory)
{
    AUTO_FREE char *meminfo = kernel_read(kernel, "/proc", "meminfo");
    uint64_t total_bytes = number_by_key(meminfo, "MemTotal");
    uint64_t available_bytes = number_by_key(meminfo, "MemAvailable");
    bool known = available_bytes != UNKNOWN;
    if (known) /* a sandbox's made-up meminfo need not add up */
        available_bytes = min_u64(available_bytes, total_bytes);
    memory->host = (struct memory_bound){
        .source = known ? MEMORY_SOURCE_MEMINFO : MEMORY_SOURCE_NONE,
        .limit_name = "MemTotal",
        .limit_bytes = total_bytes,
        .usage_bytes =
            known && total_bytes != UNKNOWN ? sub_u64(total_bytes, available_bytes) : UNKNOWN,
        .reclaimable_bytes = 0, /* MemAvailable has counted it */
        .headroom_bytes = available_bytes,
    };
    memory->swap_total_bytes = number_by_key(meminfo, "SwapTotal");
    memory->swap_free_bytes = number_by_key(meminfo, "SwapFree");
}

void memory_read(const struct kernel *kernel, const struct cgroup *cgroup, struct memory *memory)
{
    *memory = (struct memory){0};
    bool child_is_limited = true;
    for (char *level = NULL; (level = cgroup_walk(cgroup, level));) {
        struct memory_bound bound = {
            .source = cgroup->version == 2 ? MEMORY_SOURCE_CGROUP_V2 : MEMORY_SOURCE_CGROUP_V1,
            .dir = level,
        };
        read_level(kernel, &bound, child_is_limited);
        child_is_limited = bound.limit_bytes != UNKNOWN;
        if (!child_is_limited)
            continue;
        bound.dir = must(strdup(level));
        size_t count = ++memory->cgroup_bound_count;
        memory->cgroup_bounds = must(realloc(memory->cgroup_bounds, count * sizeof bound));
        memory->cgroup_bounds[count - 1] = bound;
    }
    read_host(kernel, memory);
}

void memory_refresh(const struct kernel *kernel, struct memory *memory)
{
    for (size_t i = 0; i < memory->cgroup_bound_count; i++)
        read_level(kernel, &memory->cgroup_bounds[i], true);
    read_host(kernel, memory);
}

void memory_free(struct memory *memory)
{
    for (size_t i = 0; i < memory->cgroup_bound_count; i++)
        free(memory->cgroup_bounds[i].dir);
    free(memory->cgroup_bounds);
}

const struct memory_bound *memory_tightest(const struct memory *memory)
{
    const struct memory_bound *tightest = &memory->host;
    for (size_t i = 0; i < memory->cgroup_bound_count; i++)
        if (memory->cgroup_bounds[i].headroom_bytes <= tightest->headroom_bytes)
            tightest = &memory->cgroup_bounds[i];
    return tightest;
}

const struct memory_bound *memory_lowest(const struct memory *memory)
{
    const struct memory_bound *lowest = &memory->host;
    for (size_t i = 0; i < memory->cgroup_bound_count; i++)
        if (memory->cgroup_bounds[i].limit_bytes <= lowest->limit_bytes)
            lowest = &memory->cgroup_bounds[i];
    return lowest;
}

/* A kill is counted in the victim's cgroup, whichever limit caused it. On v2 that cgroup may lack
 * the memory controller, and the nearest ancestor that has it keeps the count. */
uint64_t memory_oom_kills(const struct kernel *kernel, const struct cgroup *cgroup)
{
    const char *name = cgroup->version == 2 ? "memory.events" : "memory.oom_control";
    uint64_t kills = UNKNOWN;
    for (char *level = NULL; (level = cgroup_walk(cgroup, level));)
        if (kills == UNKNOWN && cgroup->located)
            kills = kernel_read_key(kernel, level, name, "oom_kill");
    return kills != UNKNOWN ? kills : kernel_read_key(kernel, "/proc", "vmstat", "oom_kill");
}

bool memory_kills_whole_group(const struct kernel *kernel, const struct cgroup *cgroup)
{
    bool whole_group = false;
    for (char *level = NULL; (level = cgroup_walk(cgroup, level));)
        whole_group |= kernel_read_number(kernel, level, "memory.oom.group") == 1;
    return whole_group;
}
