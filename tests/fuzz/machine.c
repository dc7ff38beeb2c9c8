/* Texts: the names and contents of the files under /proc and /sys. */
#include "plan_check.h"

#include "probe/cpu_usage.h"
#include "probe/pids.h"
#include "probe/process.h"

static void check_memory(const struct memory *memory)
{
    uint64_t least_bytes = memory_tightest(memory)->headroom_bytes;
    assert(least_bytes <= memory->host.headroom_bytes);
    assert(memory->host.headroom_bytes == UNKNOWN ||
           memory->host.headroom_bytes <= memory->host.limit_bytes);
    for (size_t i = 0; i < memory->cgroup_bound_count; i++) {
        const struct memory_bound *bound = &memory->cgroup_bounds[i];
        assert(bound->limit_bytes != UNKNOWN && bound->limit_name);
        assert(least_bytes <= bound->headroom_bytes && bound->headroom_bytes <= bound->limit_bytes);
        assert(memory_lowest(memory)->limit_bytes <= bound->limit_bytes);
    }
}

static void check_cpus(const struct machine *machine)
{
    const struct cpus *cpus = &machine->cpus;
    assert(cpus->usable_count >= 1 && cpus->usable_count <= cpus->affinity_count);
    assert(cpus->usable_count <= max_u64(1, cpus->quota_millicores / 1000));
    struct cpu_meter meter;
    cpu_meter_open(machine, &meter);
    uint64_t busy = cpu_busy_permille((struct cpu_times){0}, cpu_meter_read(&meter, 1000));
    assert(busy <= 1000 || busy == UNKNOWN);
    cpu_meter_close(&meter);
}

static void check_refresh_agrees(struct machine *machine)
{
    uint64_t headroom_bytes = memory_tightest(&machine->memory)->headroom_bytes;
    uint64_t free_pids = machine->free_pids;
    machine_refresh(machine);
    assert(memory_tightest(&machine->memory)->headroom_bytes == headroom_bytes);
    assert(machine->free_pids == free_pids);
}

static void check_process(void)
{
    struct process process;
    if (process_read(7, &process))
        assert(process.pid == 7 && !strchr(process.name, '\n'));
}

void fuzz_one(const struct words *texts)
{
    fuzz_serve_files(texts, 0);
    check_process();
    struct machine machine;
    machine_probe(&(struct kernel){.sysroot = "capture"}, &machine);
    check_memory(&machine.memory);
    check_cpus(&machine);
    check_refresh_agrees(&machine);
    memory_oom_kills(&machine.kernel, &machine.cgroups.memory);
    pids_refusals(&machine.kernel, &machine.cgroups.pids);

    char *nothing[] = {NULL};
    struct settings settings;
    free(settings_load(&settings, &(struct setting_flags){0}, nothing));
    check_plan(&(struct plan_input){.settings = &settings,
                                    .machine = &machine,
                                    .environment = nothing,
                                    .command = (char *[]){"ninja", NULL},
                                    .gate = GATE_NO_PRELOAD});
    machine_free(&machine);
}
