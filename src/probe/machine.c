#include "probe/machine.h"

#include "base/number.h"
#include "probe/pids.h"

void machine_probe(const struct kernel *kernel, struct machine *machine)
{
    machine->kernel = *kernel;
    cgroups_find(kernel, &machine->cgroups);
    memory_read(kernel, &machine->cgroups.memory, &machine->memory);
    machine->cpus = cpus_read(kernel, &machine->cgroups.cpu);
    machine->free_pids = pids_free_count(kernel, &machine->cgroups.pids);
}

void machine_refresh(struct machine *machine)
{
    memory_refresh(&machine->kernel, &machine->cgroups.memory, &machine->memory);
    if (machine->free_pids != UNKNOWN)
        machine->free_pids = pids_free_count(&machine->kernel, &machine->cgroups.pids);
}

void machine_free(struct machine *machine)
{
    memory_free(&machine->memory);
    cgroups_free(&machine->cgroups);
}
