#include "probe/cpu.h"

#include "base/cleanup.h"
#include "base/number.h"

#include <sched.h>
#include <string.h>

#define MAX_KERNEL_CPUS 8192

uint64_t cpus_count_list(const char *list)
{
    for (uint64_t count = 0;; list++) {
        uint64_t first = number_scan(&list), last = first;
        if (*list == '-') {
            list++;
            last = number_scan(&list);
        }
        if (last == UNKNOWN || last < first)
            return UNKNOWN;
        count = add_u64(count, last - first + 1);
        if (*list != ',')
            return strchr(" \r\n", *list) ? count : UNKNOWN;
    }
}

static uint64_t affinity_count(const struct kernel *kernel)
{
    static const char KEY[] = "Cpus_allowed_list:";
    /* The system call is preferred because it leaves out CPUs that are offline. A capture needs
     * the file, both to be made and to be read. */
    cpu_set_t sets[MAX_KERNEL_CPUS / CPU_SETSIZE];
    if (!kernel->sysroot && !kernel->on_read && sched_getaffinity(0, sizeof sets, sets) == 0)
        return (uint64_t)CPU_COUNT_S(sizeof sets, sets);
    AUTO_FREE char *status = kernel_read(kernel, "/proc/self", "status");
    const char *line = status ? strstr(status, KEY) : NULL;
    return line ? cpus_count_list(line + strlen(KEY)) : UNKNOWN;
}

uint64_t cpus_quota_millicores(const struct kernel *kernel, int version, const char *dir)
{
    AUTO_FREE char *text = kernel_read(kernel, dir, version == 2 ? "cpu.max" : "cpu.cfs_quota_us");
    const char *rest = text;
    uint64_t quota_us = text ? number_scan(&rest) : UNKNOWN;
    if (quota_us == UNKNOWN || quota_us == 0)
        return UNKNOWN;
    uint64_t period_us =
        version == 2 ? number_parse(rest) : kernel_read_number(kernel, dir, "cpu.cfs_period_us");
    if (period_us == UNKNOWN || period_us == 0)
        return UNKNOWN;
    return max_u64(1, mul_u64(quota_us, 1000) / period_us);
}

struct cpus cpus_read(const struct kernel *kernel, const struct cgroup *cgroup)
{
    struct cpus cpus = {.affinity_count = affinity_count(kernel), .quota_millicores = UNKNOWN};
    for (char *level = NULL; (level = cgroup_walk(cgroup, level));)
        cpus.quota_millicores =
            min_u64(cpus.quota_millicores, cpus_quota_millicores(kernel, cgroup->version, level));
    uint64_t quota_count =
        cpus.quota_millicores == UNKNOWN ? UNKNOWN : cpus.quota_millicores / 1000;
    cpus.usable_count = max_u64(1, known_or(min_u64(cpus.affinity_count, quota_count), 1));
    return cpus;
}
