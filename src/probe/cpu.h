/* How many CPUs this process may use. */
#pragma once

#include "probe/cgroup.h"

#include <stdint.h>

struct cpus {
    uint64_t affinity_count;   /* UNKNOWN if it could not be read */
    uint64_t quota_millicores; /* the lowest of any visible level; UNKNOWN for no quota */
    uint64_t usable_count;     /* the lesser of the two, rounded down, at least 1 */
};

struct cpus cpus_read(const struct kernel *kernel, const struct cgroup *cgroup);

/* The quota of one cgroup directory, or UNKNOWN. */
uint64_t cpus_quota_millicores(const struct kernel *kernel, int version, const char *dir);

/* Counts a list such as "0-3,8"; UNKNOWN if it is malformed. */
uint64_t cpus_count_list(const char *list);

/* list may be NULL. */
bool cpus_list_has(const char *list, uint64_t cpu);

/* The CPUs of the affinity mask as such a list, for the caller to free, or NULL. */
char *cpus_read_allowed_list(const struct kernel *kernel);
