#include "ctl/live/monitor.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/number.h"
#include "ctl/builds/running.h"
#include "ctl/output.h"
#include "plan/limit.h"

/* Drivers give the utilisation of about the last sixth of a second, so a single look at the end of
 * an interval would miss most of it. */
enum {
    GPU_SAMPLE_MS = 200,
    MIN_GPU_SAMPLES = 4,
};

/* The ledger is opened anew each time, because the first build may start after the monitor. */
static void read_gate(const struct monitor *monitor, struct reading *reading)
{
    const struct settings *settings = &monitor->request->settings;
    if (settings->sysroot) {
        reading->running_count = reading->waiting_count = UNKNOWN;
        reading->restart_count = reading->kernel_kill_count = reading->spill_count = UNKNOWN;
        return;
    }
    struct live_jobs jobs = {0};
    struct ledger ledger;
    if (ledger_open(&ledger, &monitor->machine, settings, LEDGER_EXISTING) == 0) {
        if (monitor->scope == JOBS_UNDER_OWN_LIMIT)
            jobs.items = ledger_list(&ledger, &jobs.count);
        struct ledger_totals totals = ledger_read_totals(&ledger);
        reading->restart_count = totals.restart_count;
        reading->kernel_kill_count = totals.kernel_kill_count;
        reading->spill_count = totals.spill_count;
        ledger_close(&ledger);
    }
    if (monitor->scope == JOBS_UNDER_ANY_LIMIT)
        live_jobs_add_all(&jobs, settings);
    reading->jobs = jobs.items;
    reading->job_count = jobs.count;
    for (size_t i = 0; i < reading->job_count; i++)
        reading->waiting_count += job_is_waiting(&reading->jobs[i]);
    reading->running_count = reading->job_count - reading->waiting_count;
}

/* What is used under --memory or Slurm's allocation is what the jobs hold. They know their cap, so
 * it shows even where only the build was told of it. */
static struct memory_bound stated_bound(const struct monitor *monitor,
                                        const struct reading *reading)
{
    struct memory_bound bound =
        limit_stated(&monitor->machine, &monitor->request->settings, environ);
    uint64_t lowest_cap_bytes = UNKNOWN, held_bytes = 0;
    for (size_t i = 0; i < reading->job_count; i++)
        lowest_cap_bytes = min_u64(lowest_cap_bytes, reading->jobs[i].job.cap_bytes);
    for (size_t i = 0; i < reading->job_count && lowest_cap_bytes != UNKNOWN; i++) {
        if (reading->jobs[i].job.cap_bytes == lowest_cap_bytes)
            held_bytes = add_u64(held_bytes, reading->jobs[i].job.held_bytes);
    }
    if (lowest_cap_bytes < bound.limit_bytes) {
        bound.limit_bytes = lowest_cap_bytes;
        bound.source = MEMORY_SOURCE_OPTION;
    }
    bound.headroom_bytes =
        bound.limit_bytes == UNKNOWN ? UNKNOWN : sub_u64(bound.limit_bytes, held_bytes);
    return bound;
}

static void read_memory(struct monitor *monitor, struct reading *reading)
{
    machine_refresh(&monitor->machine);
    const struct memory_bound stated = stated_bound(monitor, reading);
    const struct memory_bound *bound = memory_tightest(&monitor->machine.memory);
    if (bound->source == MEMORY_SOURCE_NONE || stated.headroom_bytes < bound->headroom_bytes)
        bound = &stated;
    reading->source = bound->source;
    reading->limit_bytes = bound->limit_bytes;
    reading->headroom_bytes = bound->headroom_bytes;
    bool known = bound->limit_bytes != UNKNOWN && bound->headroom_bytes != UNKNOWN;
    reading->used_bytes = known ? sub_u64(bound->limit_bytes, bound->headroom_bytes) : UNKNOWN;
    reading->oom_kill_count =
        memory_oom_kills(&monitor->machine.kernel, &monitor->machine.cgroups.memory);
}

static void take_reading(struct monitor *monitor)
{
    struct reading *reading = &monitor->reading;
    uint64_t now_ms = monotonic_ms();
    struct cpu_times times = cpu_meter_read(&monitor->meter, now_ms);
    free(reading->jobs);
    *reading = (struct reading){
        .time_ms = epoch_ms(),
        .now_ms = now_ms,
        .cpus = limit_cpus(&monitor->machine, &monitor->request->settings, environ),
        .capacity_millicores = known_or(monitor->meter.quota_millicores,
                                        mul_u64(monitor->machine.cpus.usable_count, 1000)),
        .cpu_permille = cpu_busy_permille(monitor->times, times),
        .gpus = &monitor->gpus,
    };
    monitor->times = times;
    read_gate(monitor, reading);
    read_memory(monitor, reading);
}

void monitor_open(struct monitor *monitor, const struct request *request, enum job_scope scope)
{
    *monitor = (struct monitor){.request = request, .scope = scope, .times = {UNKNOWN, UNKNOWN}};
    machine_probe(&(struct kernel){.sysroot = request->settings.sysroot}, &monitor->machine);
    output_open_gpus(request, &monitor->machine.kernel, &monitor->gpus);
    cpu_meter_open(&monitor->machine, &monitor->meter);
    take_reading(monitor);
    monitor->due_ms = monitor->reading.now_ms;
}

static void sleep_until(uint64_t due_ms)
{
    for (uint64_t now_ms; (now_ms = monotonic_ms()) < due_ms;)
        sleep_ms(due_ms - now_ms);
}

struct mean {
    uint64_t sum;
    uint64_t count;
};

static void average_gpus(struct gpus *gpus, uint64_t start_ms, uint64_t interval_ms)
{
    AUTO_FREE struct mean *means = must(calloc(gpus->count, sizeof *means));
    uint64_t sample_count = max_u64(interval_ms / GPU_SAMPLE_MS, MIN_GPU_SAMPLES);
    for (uint64_t sample = 1; sample <= sample_count; sample++) {
        sleep_until(start_ms + interval_ms * sample / sample_count);
        bool is_last = sample == sample_count;
        if (is_last)
            gpus_refresh(gpus);
        else
            gpus_refresh_utilization(gpus);
        for (size_t i = 0; i < gpus->count; i++) {
            const struct gpu *gpu = &gpus->items[i];
            bool is_fresh = is_last || gpu->source != GPU_SOURCE_ROCM_SMI;
            if (is_fresh && gpu->utilization_percent != UNKNOWN)
                means[i] =
                    (struct mean){means[i].sum + gpu->utilization_percent, means[i].count + 1};
        }
    }
    for (size_t i = 0; i < gpus->count; i++) {
        if (means[i].count)
            gpus->items[i].utilization_percent =
                (means[i].sum + means[i].count / 2) / means[i].count;
    }
}

void monitor_next(struct monitor *monitor)
{
    uint64_t interval_ms = monitor->request->interval_ms, now_ms = monotonic_ms();
    /* After a suspension or a slow reader, the intervals that were missed are not made up. */
    uint64_t start_ms = now_ms > monitor->due_ms + interval_ms / 2 ? now_ms : monitor->due_ms;
    monitor->due_ms = start_ms + interval_ms;
    if (monitor->gpus.count)
        average_gpus(&monitor->gpus, start_ms, interval_ms);
    sleep_until(monitor->due_ms);
    take_reading(monitor);
}

void monitor_close(struct monitor *monitor)
{
    free(monitor->reading.jobs);
    cpu_meter_close(&monitor->meter);
    gpus_close(&monitor->gpus);
    machine_free(&monitor->machine);
}
