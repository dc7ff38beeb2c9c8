#include "probe/memory.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"

#include <string.h>
#include <sys/sysinfo.h>

/* cgroup v1 spells "no limit" as the largest multiple of the page size below 2^63. */
#define UNLIMITED_FROM_BYTES (UINT64_C(1) << 62)

/* The kernel memory that cannot be reclaimed, estimated on the high side: a stack, mappings and
 * pipes for each thread, page tables, and a share of the limit for everything else. */
#define KERNEL_BYTES_PER_THREAD (192 * KIB)
#define PAGE_TABLE_DIVISOR 256
#define OTHER_KERNEL_DIVISOR 50

/* A read of memory.stat brings it up to date only once changes of 64 pages (MEMCG_CHARGE_BATCH) for
 * each online CPU are pending. Each CPU may hold back as many again before they count as pending.
 */
#define STALE_PAGES_PER_CPU 128

#define STRICT_OVERCOMMIT 2

const char *memory_source_name(enum memory_source source)
{
    static const char *const NAMES[] = {NULL,     "cgroup-v2", "cgroup-v1", "meminfo",
                                        "option", "slurm",     "overcommit"};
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

static uint64_t count_threads(const struct kernel *kernel, const char *dir)
{
    AUTO_FREE char *tasks = kernel_read(kernel, dir, "tasks");
    uint64_t count = 0;
    for (const char *at = tasks; at && (at = strchr(at, '\n')); at++)
        count++;
    return count;
}

/* A compiler's search for headers leaves directory entries behind, which the kernel drops when it
 * needs room. v1 shows them only as part of all kernel memory, so the rest must be estimated. */
static uint64_t reclaimable_kernel_bytes(const struct kernel *kernel, const struct cgroup *cgroup,
                                         const struct memory_bound *bound, const char *stat)
{
    uint64_t bytes =
        known_or(kernel_read_number(kernel, bound->dir, "memory.kmem.usage_in_bytes"), 0);
    bytes = sub_u64(bytes, bound->limit_bytes / OTHER_KERNEL_DIVISOR);
    bytes = sub_u64(bytes, known_or(number_by_key(stat, "total_rss"), 0) / PAGE_TABLE_DIVISOR);
    if (bytes == 0)
        return 0;
    uint64_t threads = count_threads(kernel, bound->dir);
    if (strcmp(bound->dir, cgroup->dir) != 0)
        threads += count_threads(kernel, cgroup->dir);
    return min_u64(sub_u64(bytes, threads * KERNEL_BYTES_PER_THREAD),
                   kernel_read_key(kernel, "/proc", "meminfo", "SReclaimable"));
}

static void read_v1(const struct kernel *kernel, const struct cgroup *cgroup,
                    struct memory_bound *bound, bool may_inherit)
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
    if (bound->reclaimable_bytes != UNKNOWN)
        bound->reclaimable_bytes = add_u64(bound->reclaimable_bytes,
                                           reclaimable_kernel_bytes(kernel, cgroup, bound, stat));
    bound->usage_bytes = kernel_read_number(kernel, bound->dir, "memory.usage_in_bytes");
}

/* may_inherit spares memory.stat, which is slow near the root, where it cannot show a limit. */
static void read_level(const struct kernel *kernel, const struct cgroup *cgroup,
                       struct memory_bound *bound, bool may_inherit)
{
    bound->limit_bytes = bound->usage_bytes = bound->reclaimable_bytes = UNKNOWN;
    if (bound->source == MEMORY_SOURCE_CGROUP_V2)
        read_v2(kernel, bound);
    else
        read_v1(kernel, cgroup, bound, may_inherit);
    uint64_t held_bytes =
        sub_u64(known_or(bound->usage_bytes, 0), known_or(bound->reclaimable_bytes, 0));
    bound->headroom_bytes = sub_u64(bound->limit_bytes, held_bytes);
}

/* With strict overcommit nothing is killed, but malloc fails once this much has been promised. */
static struct memory_bound commit_bound(const char *meminfo)
{
    uint64_t limit_bytes = number_by_key(meminfo, "CommitLimit");
    uint64_t usage_bytes = number_by_key(meminfo, "Committed_AS");
    if (limit_bytes == UNKNOWN || usage_bytes == UNKNOWN)
        return (struct memory_bound){0};
    return (struct memory_bound){
        .source = MEMORY_SOURCE_OVERCOMMIT,
        .limit_name = "CommitLimit",
        .limit_bytes = limit_bytes,
        .usage_bytes = usage_bytes,
        .headroom_bytes = sub_u64(limit_bytes, usage_bytes),
    };
}

/* The kubelet evicts pods while the node still has memory: when they exceed what it calls
 * allocatable. A container cannot see that figure, but can be told its own limit, which is that
 * figure if it has none. So the variable counts only in a cgroup that is seen to have no limit. */
static void lower_to_allocatable(const struct cgroup *cgroup, struct memory *memory,
                                 const char *meminfo)
{
    const char *text = getenv(VARIABLE_ALLOCATABLE);
    struct memory_bound *host = &memory->host;
    uint64_t bytes;
    if (!text || !cgroup->located || memory->cgroup_bound_count || host->usage_bytes == UNKNOWN ||
        size_parse(text, &bytes) || bytes < MIB || bytes >= host->limit_bytes)
        return;
    host->limit_name = VARIABLE_ALLOCATABLE;
    host->limit_bytes = bytes;
    /* The kubelet has taken huge pages off already. */
    host->usage_bytes = sub_u64(host->usage_bytes, known_or(number_by_key(meminfo, "Hugetlb"), 0));
    host->headroom_bytes = min_u64(host->headroom_bytes, sub_u64(bytes, host->usage_bytes));
}

static void read_host(const struct kernel *kernel, const struct cgroup *cgroup,
                      struct memory *memory, bool is_strict)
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
    lower_to_allocatable(cgroup, memory, meminfo);
    if (is_strict)
        memory->commit = commit_bound(meminfo);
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
        read_level(kernel, cgroup, &bound, child_is_limited);
        child_is_limited = bound.limit_bytes != UNKNOWN;
        if (!child_is_limited)
            continue;
        bound.dir = must(strdup(level));
        size_t count = ++memory->cgroup_bound_count;
        memory->cgroup_bounds = must(realloc(memory->cgroup_bounds, count * sizeof bound));
        memory->cgroup_bounds[count - 1] = bound;
    }
    read_host(kernel, cgroup, memory,
              kernel_read_number(kernel, "/proc/sys/vm", "overcommit_memory") == STRICT_OVERCOMMIT);
}

void memory_refresh(const struct kernel *kernel, const struct cgroup *cgroup, struct memory *memory)
{
    for (size_t i = 0; i < memory->cgroup_bound_count; i++)
        read_level(kernel, cgroup, &memory->cgroup_bounds[i], true);
    read_host(kernel, cgroup, memory, memory->commit.source != MEMORY_SOURCE_NONE);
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
    if (memory->commit.source && memory->commit.headroom_bytes < tightest->headroom_bytes)
        tightest = &memory->commit;
    for (size_t i = 0; i < memory->cgroup_bound_count; i++)
        if (memory->cgroup_bounds[i].headroom_bytes <= tightest->headroom_bytes)
            tightest = &memory->cgroup_bounds[i];
    return tightest;
}

static uint64_t stale_bytes(void)
{
    static uint64_t bytes;
    if (bytes == 0)
        bytes = STALE_PAGES_PER_CPU * (uint64_t)getpagesize() * (uint64_t)get_nprocs();
    return bytes;
}

/* Usage is always current. What can be out of date is the cache, which may be gone already. */
uint64_t memory_sure_headroom_bytes(const struct memory *memory)
{
    uint64_t bytes = memory_tightest(memory)->headroom_bytes;
    for (size_t i = 0; i < memory->cgroup_bound_count; i++) {
        const struct memory_bound *bound = &memory->cgroup_bounds[i];
        uint64_t doubtful_bytes = min_u64(known_or(bound->reclaimable_bytes, 0), stale_bytes());
        bytes = min_u64(bytes, sub_u64(bound->headroom_bytes, doubtful_bytes));
    }
    return bytes;
}

/* The host's own figure is not used, since on a shared host it mostly tells of other tenants. */
uint64_t memory_stall_us(const struct kernel *kernel, const struct cgroup *cgroup)
{
    AUTO_FREE char *pressure = cgroup->version == 2 && cgroup->located
                                   ? kernel_read(kernel, cgroup->dir, "memory.pressure")
                                   : NULL;
    const char *line = pressure ? strstr(pressure, "full ") : NULL;
    const char *total = line ? strstr(line, "total=") : NULL;
    return total ? known_or(number_parse(total + strlen("total=")), 0) : 0;
}

const struct memory_bound *memory_lowest(const struct memory *memory)
{
    const struct memory_bound *lowest = &memory->host;
    if (memory->commit.source && memory->commit.limit_bytes < lowest->limit_bytes)
        lowest = &memory->commit;
    for (size_t i = 0; i < memory->cgroup_bound_count; i++)
        if (memory->cgroup_bounds[i].limit_bytes <= lowest->limit_bytes)
            lowest = &memory->cgroup_bounds[i];
    return lowest;
}

/* A kill is counted in the victim's cgroup, whichever limit caused it. On v2 that cgroup may lack
 * the memory controller, and the nearest ancestor that has it keeps the count. */
char *memory_find_oom_kills(const struct kernel *kernel, const struct cgroup *cgroup,
                            uint64_t *kills)
{
    const char *name = cgroup->version == 2 ? "memory.events" : "memory.oom_control";
    char *path = NULL;
    *kills = UNKNOWN;
    for (char *level = NULL; (level = cgroup_walk(cgroup, level));) {
        if (path || !cgroup->located)
            continue;
        *kills = kernel_read_key(kernel, level, name, "oom_kill");
        path = *kills == UNKNOWN ? NULL : text_format("%s/%s", level, name);
    }
    return path;
}

uint64_t memory_oom_kills(const struct kernel *kernel, const struct cgroup *cgroup)
{
    uint64_t kills;
    free(memory_find_oom_kills(kernel, cgroup, &kills));
    return kills != UNKNOWN ? kills : kernel_read_key(kernel, "/proc", "vmstat", "oom_kill");
}

static bool forbids_swap(const struct kernel *kernel, const struct cgroup *cgroup, const char *dir)
{
    if (cgroup->version == 2)
        return kernel_read_number(kernel, dir, "memory.swap.max") == 0;
    uint64_t with_swap_bytes = kernel_read_number(kernel, dir, "memory.memsw.limit_in_bytes");
    return kernel_read_number(kernel, dir, "memory.swappiness") == 0 ||
           (with_swap_bytes < UNLIMITED_FROM_BYTES &&
            with_swap_bytes <= kernel_read_number(kernel, dir, "memory.limit_in_bytes"));
}

bool memory_can_swap(const struct kernel *kernel, const struct cgroup *cgroup,
                     const struct memory *memory)
{
    bool can_swap = known_or(memory->swap_free_bytes, 0) > 0;
    /* v2 has no swappiness of its own. At 0, the kernel swaps only when the whole host is short. */
    if (can_swap && cgroup->version == 2 && memory_tightest(memory)->dir)
        can_swap = kernel_read_number(kernel, "/proc/sys/vm", "swappiness") != 0;
    for (char *level = NULL; (level = cgroup_walk(cgroup, level));)
        can_swap = can_swap && !forbids_swap(kernel, cgroup, level);
    return can_swap;
}

bool memory_kills_whole_group(const struct kernel *kernel, const struct cgroup *cgroup)
{
    bool whole_group = false;
    for (char *level = NULL; cgroup->version == 2 && (level = cgroup_walk(cgroup, level));)
        whole_group |= kernel_read_number(kernel, level, "memory.oom.group") == 1;
    return whole_group;
}
