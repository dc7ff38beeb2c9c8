/* One reading of everything that limits a build. */
#pragma once

#include "probe/cgroup.h"
#include "probe/cpu.h"
#include "probe/memory.h"

struct machine {
    struct kernel kernel;
    struct cgroups cgroups;
    struct memory memory;
    struct cpus cpus;
    uint64_t free_pids; /* UNKNOWN for no limit */
};

/* Never fails: what cannot be read is UNKNOWN. */
void machine_probe(const struct kernel *kernel, struct machine *machine);

/* Brings the memory figures and free_pids up to date, cheaply enough to poll. */
void machine_refresh(struct machine *machine);
void machine_free(struct machine *machine);
