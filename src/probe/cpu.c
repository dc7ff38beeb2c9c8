#include "probe/cpu.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"

#include <sched.h>
#include <string.h>

#define MAX_KERNEL_CPUS 8192

struct range {
    uint64_t first;
    uint64_t last;
};

static struct range scan_range(const char **list)
{
    uint64_t first = number_scan(list);
    if (**list != '-')
        return (struct range){first, first};
    ++*list;
    return (struct range){first, number_scan(list)};
}

uint64_t cpus_count_list(const char *list)
{
    for (uint64_t count = 0;; list++) {
        struct range range = scan_range(&list);
        if (range.last == UNKNOWN || range.last < range.first)
            return UNKNOWN;
        count = add_u64(count, range.last - range.first + 1);
        if (*list != ',')
            return strchr(" \r\n", *list) ? count : UNKNOWN;
    }
}

bool cpus_list_has(const char *list, uint64_t cpu)
{
    for (; list; list++) {
        struct range range = scan_range(&list);
        if (range.first <= cpu && cpu <= range.last)
            return true;
        if (*list != ',')
            break;
    }
    return false;
}

char *cpus_read_allowed_list(const struct kernel *kernel)
{
    static const char KEY[] = "Cpus_allowed_list:";
    AUTO_FREE char *status = kernel_read(kernel, "/proc/self", "status");
    const char *line = status ? strstr(status, KEY) : NULL;
    return line ? must(strndup(line + strlen(KEY), strcspn(line + strlen(KEY), "\n"))) : NULL;
}

static uint64_t affinity_count(const struct kernel *kernel)
{
    /* The system call is preferred because it leaves out CPUs that are offline. A capture needs
     * the file, both to be made and to be read. */
    cpu_set_t sets[MAX_KERNEL_CPUS / CPU_SETSIZE];
    if (!kernel->sysroot && !kernel->on_read && sched_getaffinity(0, sizeof sets, sets) == 0)
        return (uint64_t)CPU_COUNT_S(sizeof sets, sets);
    AUTO_FREE char *list = cpus_read_allowed_list(kernel);
    return list ? cpus_count_list(list) : UNKNOWN;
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
