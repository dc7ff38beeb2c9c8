#include "probe/cpu_usage.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"

#include <string.h>

/* The columns of /proc/stat. Those after steal are guest time, which user and nice include. */
enum {
    COLUMN_IDLE = 3,
    COLUMN_IOWAIT = 4,
    COLUMN_COUNT = 8,
};

/* The fields of /proc/PID/stat. */
enum {
    FIELDS_BETWEEN_NAME_AND_TIMES = 11,
    TIME_FIELDS = 4,
};

/* The innermost level with this quota, for the caller to free, or NULL. */
static char *find_quota_level(const struct machine *machine)
{
    const struct cgroup *cgroup = &machine->cgroups.cpu;
    char *found = NULL;
    for (char *level = NULL; (level = cgroup_walk(cgroup, level));) {
        if (!found && cpus_quota_millicores(&machine->kernel, cgroup->version, level) ==
                          machine->cpus.quota_millicores)
            found = must(strdup(level));
    }
    return found;
}

/* On v1, time is counted by cpuacct, which may be mounted apart from cpu. It speaks of the same
 * processes only if this one has the same place in both. */
static char *find_cpuacct_level(const struct machine *machine, const char *quota_dir)
{
    const struct cgroup *cpu = &machine->cgroups.cpu;
    AUTO_FREE char *membership = kernel_read(&machine->kernel, "/proc/self", "cgroup");
    AUTO_FREE char *mountinfo = kernel_read(&machine->kernel, "/proc/self", "mountinfo");
    struct cgroup cpuacct = cgroup_locate(membership, mountinfo, "cpuacct");
    char *dir = NULL;
    if (cpuacct.version == 1 &&
        strcmp(cpuacct.dir + cpuacct.mount_length, cpu->dir + cpu->mount_length) == 0)
        dir = text_format("%.*s%s", (int)cpuacct.mount_length, cpuacct.dir,
                          quota_dir + cpu->mount_length);
    free(cpuacct.dir);
    return dir;
}

void cpu_meter_open(const struct machine *machine, struct cpu_meter *meter)
{
    const struct cpus *cpus = &machine->cpus;
    bool quota_binds = cpus->quota_millicores <= mul_u64(cpus->affinity_count, 1000);
    *meter = (struct cpu_meter){
        .kernel = &machine->kernel,
        .quota_millicores = quota_binds ? cpus->quota_millicores : UNKNOWN,
        .version = machine->cgroups.cpu.version,
        .allowed_list = cpus_read_allowed_list(&machine->kernel),
        .allowed_count = cpus->affinity_count,
    };
    if (meter->quota_millicores != UNKNOWN)
        meter->quota_dir = find_quota_level(machine);
    if (meter->quota_dir && meter->version == 1)
        meter->cpuacct_dir = find_cpuacct_level(machine, meter->quota_dir);
}

/* Its own time and that of the children that it has reaped; 0 if it is gone. */
static uint64_t read_process_ticks(const struct kernel *kernel, const char *pid)
{
    AUTO_FREE char *dir = text_format("/proc/%s", pid);
    AUTO_FREE char *text = kernel_read(kernel, dir, "stat");
    const char *at = text ? strrchr(text, ')') : NULL;
    for (int field = 0; at && field <= FIELDS_BETWEEN_NAME_AND_TIMES; field++)
        at = strchr(at + 1, ' ');
    uint64_t ticks = 0;
    for (int field = 0; at && field < TIME_FIELDS; field++)
        ticks = add_u64(ticks, known_or(number_scan(&at), 0));
    return ticks;
}

/* The last resort, which misses cgroups further down. Processes are no part of a capture. */
static uint64_t read_processes_us(const struct cpu_meter *meter)
{
    AUTO_FREE char *pids = meter->kernel->on_read
                               ? NULL
                               : kernel_read(meter->kernel, meter->quota_dir, "cgroup.procs");
    if (!pids || !*pids)
        return UNKNOWN;
    uint64_t ticks = 0;
    for (char *rest = pids, *pid; (pid = strsep(&rest, "\n")) && *pid;)
        ticks = add_u64(ticks, read_process_ticks(meter->kernel, pid));
    return mul_u64(ticks, 1000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

static uint64_t read_cgroup_us(const struct cpu_meter *meter)
{
    if (!meter->quota_dir)
        return UNKNOWN;
    if (meter->version == 2)
        return kernel_read_key(meter->kernel, meter->quota_dir, "cpu.stat", "usage_usec");
    if (!meter->cpuacct_dir)
        return read_processes_us(meter);
    uint64_t usage_ns = kernel_read_number(meter->kernel, meter->cpuacct_dir, "cpuacct.usage");
    return usage_ns == UNKNOWN ? UNKNOWN : usage_ns / 1000;
}

static void add_ticks(struct cpu_times *times, const char *columns)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        uint64_t ticks = known_or(number_scan(&columns), 0);
        times->available = add_u64(times->available, ticks);
        if (column != COLUMN_IDLE && column != COLUMN_IOWAIT)
            times->busy = add_u64(times->busy, ticks);
    }
}

static struct cpu_times read_host_ticks(const struct cpu_meter *meter)
{
    AUTO_FREE char *text = kernel_read(meter->kernel, "/proc", "stat");
    if (!text || !text_starts_with(text, "cpu "))
        return (struct cpu_times){UNKNOWN, UNKNOWN};
    struct cpu_times all = {0}, allowed = {0};
    add_ticks(&all, text + strlen("cpu "));
    uint64_t listed_count = 0;
    for (const char *line = text; (line = strstr(line, "\ncpu")); listed_count++) {
        line += strlen("\ncpu");
        uint64_t cpu = number_scan(&line);
        if (cpus_list_has(meter->allowed_list, cpu))
            add_ticks(&allowed, line);
    }
    /* LXCFS lists only the allowed CPUs, and numbers them anew. */
    return listed_count > meter->allowed_count && meter->allowed_list ? allowed : all;
}

struct cpu_times cpu_meter_read(const struct cpu_meter *meter, uint64_t now_ms)
{
    if (meter->quota_millicores == UNKNOWN)
        return read_host_ticks(meter);
    /* A millicore for a millisecond is a microsecond of CPU time. */
    return (struct cpu_times){read_cgroup_us(meter), mul_u64(now_ms, meter->quota_millicores)};
}

void cpu_meter_close(struct cpu_meter *meter)
{
    free(meter->quota_dir);
    free(meter->cpuacct_dir);
    free(meter->allowed_list);
}

uint64_t cpu_busy_permille(struct cpu_times before, struct cpu_times after)
{
    if (after.busy == UNKNOWN || after.busy < before.busy || after.available == UNKNOWN ||
        after.available <= before.available)
        return UNKNOWN;
    /* A quota is enforced per period, so a short interval can see more than its share. */
    uint64_t busy = after.busy - before.busy;
    return min_u64(mul_u64(busy, 1000) / (after.available - before.available), 1000);
}
