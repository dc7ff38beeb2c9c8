/* Who holds the memory under a limit, and whether they are doing anything that could free it. */
#pragma once

#include "probe/machine.h"
#include "probe/process.h"

/* What this process's ancestors in its own cgroup hold. They are waiting for it. */
uint64_t holders_ancestors_bytes(void);

/* What is in tmpfs under the bound. No process's end frees it. */
uint64_t holders_tmpfs_bytes(const struct machine *machine, const struct memory_bound *bound);

struct holder {
    struct process process;
    uint64_t own_bytes; /* without what it may share with its parent since a fork */
    uint64_t cpu_ns;
    bool is_active;
};

/* The processes under a bound, as far as they can be seen. */
struct holders {
    struct holder *at;
    size_t count;
};

struct holders holders_read(const struct machine *machine, const struct memory_bound *bound);
void holders_free(struct holders *holders);

/* How much of used_bytes is held by processes that are idle: since the earlier reading, neither
 * they nor their descendants have grown or used more than max_cpu_ns. */
uint64_t holders_idle_bytes(struct holders *holders, const struct holders *earlier,
                            uint64_t max_cpu_ns, uint64_t used_bytes);
