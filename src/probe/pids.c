#include "probe/pids.h"

#include "base/number.h"

uint64_t pids_free_count(const struct kernel *kernel, const struct cgroup *cgroup)
{
    uint64_t free_count = UNKNOWN;
    for (char *level = NULL; (level = cgroup_walk(cgroup, level));) {
        uint64_t limit = kernel_read_number(kernel, level, "pids.max");
        if (limit == UNKNOWN)
            continue;
        uint64_t used = known_or(kernel_read_number(kernel, level, "pids.current"), 0);
        free_count = min_u64(free_count, sub_u64(limit, used));
    }
    return free_count;
}

/* Kernels differ on whether the forker's cgroup or the limiting one counts it, so add all up. */
uint64_t pids_refusals(const struct kernel *kernel, const struct cgroup *cgroup)
{
    uint64_t refusals = 0;
    for (char *level = NULL; (level = cgroup_walk(cgroup, level));)
        refusals += known_or(kernel_read_key(kernel, level, "pids.events", "max"), 0);
    return refusals;
}
