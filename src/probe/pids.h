/* The cgroup limit on processes and threads. */
#pragma once

#include "probe/cgroup.h"

#include <stdint.h>

/* How many more may start under the tightest visible pids.max; UNKNOWN for no limit. */
uint64_t pids_free_count(const struct kernel *kernel, const struct cgroup *cgroup);

/* A counter that rises when pids.max refuses a fork. */
uint64_t pids_refusals(const struct kernel *kernel, const struct cgroup *cgroup);
