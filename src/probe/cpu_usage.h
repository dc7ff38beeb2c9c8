/* How busy the CPUs that this process may use are. */
#pragma once

#include "probe/machine.h"

/* Under a quota, use is that of the cgroup which has the quota. Otherwise it is everybody's use of
 * the CPUs in the affinity mask. */
struct cpu_meter {
    const struct kernel *kernel;
    uint64_t quota_millicores; /* UNKNOWN where no quota binds */
    int version;
    char *quota_dir;
    char *cpuacct_dir;  /* on v1, where the same processes' time is counted, if anywhere */
    char *allowed_list; /* such as "0-3,8", or NULL */
    uint64_t allowed_count;
};

/* Two counters in one unit: only their growth has a meaning. Either may be UNKNOWN. */
struct cpu_times {
    uint64_t busy;
    uint64_t available;
};

void cpu_meter_open(const struct machine *machine, struct cpu_meter *meter);
struct cpu_times cpu_meter_read(const struct cpu_meter *meter, uint64_t now_ms);
void cpu_meter_close(struct cpu_meter *meter);

/* From 0 to 1000, or UNKNOWN. */
uint64_t cpu_busy_permille(struct cpu_times before, struct cpu_times after);
