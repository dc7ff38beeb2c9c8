/* A reading in Prometheus's text format. An unknown figure gets no sample. */
#include "ctl/commands.h"

#include "base/number.h"
#include "ctl/files.h"
#include "ctl/live/monitor.h"
#include "ctl/output.h"

#include <inttypes.h>

#define PREFIX "buildguard_"

struct metric {
    const char *name;
    size_t offset;     /* of its uint64_t in the reading, or in a GPU */
    uint64_t per_unit; /* the figure that stands for 1 */
    const char *help;
};

#define READING(field) offsetof(struct reading, field)
#define GPU(field) offsetof(struct gpu, field)

static const struct metric MACHINE_METRICS[] = {
    {"cpus", READING(cpus), 1, "CPUs that may be used."},
    {"cpu_utilization_ratio", READING(cpu_permille), 1000,
     "Share of the CPU quota, or of the allowed CPUs, in use."},
    {"memory_limit_bytes", READING(limit_bytes), 1, "The memory limit with the least headroom."},
    {"memory_used_bytes", READING(used_bytes), 1,
     "Memory under that limit which the kernel cannot reclaim."},
    {"memory_headroom_bytes", READING(headroom_bytes), 1, "Memory left under that limit."},
    {"jobs_running", READING(running_count), 1, "Compiles that the gate has admitted."},
    {"jobs_waiting", READING(waiting_count), 1, "Compiles that the gate holds back."},
    {"restarts_total", READING(restart_count), 1, "Compiles cut short and queued again."},
    {"spills_total", READING(spill_count), 1, "Compiles run with their heap on disk."},
    {"kernel_kills_total", READING(kernel_kill_count), 1,
     "Compiles that the kernel killed for memory."},
    {"oom_kills_total", READING(oom_kill_count), 1,
     "Processes of any kind in this cgroup that the kernel killed for memory."},
};

static const struct metric GPU_METRICS[] = {
    {"gpu_utilization_ratio", GPU(utilization_percent), 100, "Share of the time the GPU was busy."},
    {"gpu_memory_total_bytes", GPU(memory_total_bytes), 1, "Memory of the GPU."},
    {"gpu_memory_used_bytes", GPU(memory_used_bytes), 1, "Memory of the GPU in use."},
};

static uint64_t figure_of(const struct metric *metric, const void *subject)
{
    return *(const uint64_t *)((const char *)subject + metric->offset);
}

static void write_header(FILE *out, const struct metric *metric)
{
    fprintf(out, "# HELP " PREFIX "%s %s\n", metric->name, metric->help);
    fprintf(out, "# TYPE " PREFIX "%s %s\n", metric->name,
            text_ends_with(metric->name, "_total") ? "counter" : "gauge");
}

static void write_value(FILE *out, const struct metric *metric, uint64_t figure)
{
    if (metric->per_unit == 1)
        fprintf(out, " %" PRIu64 "\n", figure);
    else
        fprintf(out, " %g\n", (double)figure / (double)metric->per_unit);
}

static void write_gpu_labels(FILE *out, size_t index, const struct gpu *gpu)
{
    fprintf(out, "{gpu=\"%zu\",vendor=\"%s\",name=\"", index, gpu_vendor(gpu));
    for (const char *at = gpu->name; at && *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', out);
        fputc(*at, out);
    }
    fputs("\"}", out);
}

static void write_gpu_metric(FILE *out, const struct metric *metric, const struct gpus *gpus)
{
    bool has_header = false;
    for (size_t i = 0; i < gpus->count; i++) {
        uint64_t figure = figure_of(metric, &gpus->items[i]);
        if (figure == UNKNOWN)
            continue;
        if (!has_header)
            write_header(out, metric);
        has_header = true;
        fprintf(out, PREFIX "%s", metric->name);
        write_gpu_labels(out, i, &gpus->items[i]);
        write_value(out, metric, figure);
    }
}

static void write_metrics(FILE *out, const void *subject)
{
    const struct reading *reading = subject;
    for (size_t i = 0; i < COUNT_OF(MACHINE_METRICS); i++) {
        const struct metric *metric = &MACHINE_METRICS[i];
        if (figure_of(metric, reading) == UNKNOWN)
            continue;
        write_header(out, metric);
        fprintf(out, PREFIX "%s", metric->name);
        write_value(out, metric, figure_of(metric, reading));
    }
    for (size_t i = 0; i < COUNT_OF(GPU_METRICS); i++)
        write_gpu_metric(out, &GPU_METRICS[i], reading->gpus);
}

static void write_json(FILE *out, const void *reading)
{
    output_json(out, reading_json(reading));
}

int command_metrics(const struct request *request)
{
    struct monitor monitor;
    monitor_open(&monitor, request, JOBS_UNDER_OWN_LIMIT);
    monitor_next(&monitor);
    output_writer *write_content = request->json ? write_json : write_metrics;
    int status = 0;
    if (request->output_path)
        status = output_to_file(request->output_path, write_content, &monitor.reading);
    else
        write_content(stdout, &monitor.reading);
    monitor_close(&monitor);
    return status;
}
