#include "ctl/commands.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/output.h"
#include "plan/explain.h"
#include "plan/limit.h"

#include <inttypes.h>

struct info {
    struct machine machine;
    struct memory_bound binding;
    uint64_t cpus;
    struct gpus gpus;
};

static json_t *host_json(const struct memory *memory)
{
    json_t *host = json_object();
    json_put_figure(host, "memory_total_bytes", memory->host.limit_bytes);
    json_put_figure(host, "memory_available_bytes", memory->host.headroom_bytes);
    json_put_figure(host, "swap_total_bytes", memory->swap_total_bytes);
    json_put_figure(host, "swap_free_bytes", memory->swap_free_bytes);
    return host;
}

static json_t *bound_json(const struct memory_bound *bound)
{
    json_t *object = json_object();
    json_put_figure(object, "limit_bytes", bound->limit_bytes);
    json_put_figure(object, "headroom_bytes", bound->headroom_bytes);
    json_put_text(object, "source", memory_source_name(bound->source));
    return object;
}

static json_t *cgroups_json(const struct memory *memory)
{
    json_t *list = json_array();
    for (size_t i = 0; i < memory->cgroup_bound_count; i++) {
        const struct memory_bound *bound = &memory->cgroup_bounds[i];
        json_t *item = bound_json(bound);
        json_put_text(item, "path", bound->dir);
        json_put_figure(item, "usage_bytes", bound->usage_bytes);
        json_put_figure(item, "reclaimable_bytes", bound->reclaimable_bytes);
        json_array_append_new(list, item);
    }
    return list;
}

static void print_json(const struct info *info)
{
    json_t *root = output_json_document();
    json_put_figure(root, "cpus", info->cpus);
    json_put_figure(root, "affinity_cpus", info->machine.cpus.affinity_count);
    json_put_figure(root, "quota_millicores", info->machine.cpus.quota_millicores);
    json_object_set_new(root, "memory", bound_json(&info->binding));
    json_object_set_new(root, "host", host_json(&info->machine.memory));
    json_object_set_new(root, "cgroups", cgroups_json(&info->machine.memory));
    json_object_set_new(root, "gpus", output_json_gpus(&info->gpus));
    output_json(stdout, root);
}

static void print_memory(const struct memory *memory, const struct memory_bound *binding)
{
    if (binding->source == MEMORY_SOURCE_NONE)
        puts("Memory  unknown");
    else
        printf("Memory  %s free under a limit of %s (%s)\n", SIZE_TEXT(binding->headroom_bytes),
               SIZE_TEXT(binding->limit_bytes),
               explain_source(memory_source_name(binding->source)));
    if (memory->host.source == MEMORY_SOURCE_NONE)
        puts("Host    unknown");
    else
        printf("Host    %s available of %s\n", SIZE_TEXT(memory->host.headroom_bytes),
               SIZE_TEXT(memory->host.limit_bytes));
    for (size_t i = 0; i < memory->cgroup_bound_count; i++) {
        const struct memory_bound *bound = &memory->cgroup_bounds[i];
        AUTO_FREE char *dir = text_printable(bound->dir);
        printf("Cgroup  %s used (%s reclaimable) of %s: %s in %s\n", SIZE_TEXT(bound->usage_bytes),
               SIZE_TEXT(bound->reclaimable_bytes), SIZE_TEXT(bound->limit_bytes),
               bound->limit_name, dir);
    }
    if (!memory->cgroup_bound_count)
        puts("Cgroup  no memory limit is visible");
    if (memory->swap_total_bytes == 0 || memory->swap_total_bytes == UNKNOWN)
        printf("Swap    %s\n", memory->swap_total_bytes ? "unknown" : "none");
    else
        printf("Swap    %s free of %s\n", SIZE_TEXT(memory->swap_free_bytes),
               SIZE_TEXT(memory->swap_total_bytes));
}

static void print_cpus(const struct cpus *cpus, uint64_t usable_count)
{
    printf("CPUs    %" PRIu64 " usable (", usable_count);
    if (cpus->affinity_count != UNKNOWN)
        printf("affinity %" PRIu64 ", ", cpus->affinity_count);
    if (cpus->quota_millicores == UNKNOWN)
        puts("no quota)");
    else
        printf("quota %g)\n", (double)cpus->quota_millicores / 1000);
}

static void print_gpu(size_t index, const struct gpu *gpu)
{
    printf("GPU %-3zu %s: ", index, gpu->name ? gpu->name : gpu_vendor(gpu));
    if (gpu->memory_total_bytes == UNKNOWN)
        printf("memory unknown");
    else
        printf("%s used of %s", SIZE_TEXT(gpu->memory_used_bytes),
               SIZE_TEXT(gpu->memory_total_bytes));
    if (gpu->gtt_total_bytes != UNKNOWN)
        printf(", GTT %s of %s", SIZE_TEXT(gpu->gtt_used_bytes), SIZE_TEXT(gpu->gtt_total_bytes));
    if (gpu->instance_bytes != UNKNOWN)
        printf(", smallest MIG instance %s", SIZE_TEXT(gpu->instance_bytes));
    if (gpu->utilization_percent == UNKNOWN)
        puts(", utilisation unknown");
    else
        printf(", %s busy\n", PERCENT_TEXT(gpu->utilization_percent));
}

static void print_text(const struct info *info)
{
    print_memory(&info->machine.memory, &info->binding);
    print_cpus(&info->machine.cpus, info->cpus);
    for (size_t i = 0; i < info->gpus.count; i++)
        print_gpu(i, &info->gpus.items[i]);
    if (!info->gpus.count)
        puts("GPUs    none found");
}

int command_info(const struct request *request)
{
    struct info info;
    machine_probe(&(struct kernel){.sysroot = request->settings.sysroot}, &info.machine);
    info.binding = limit_binding(&info.machine, &request->settings, environ);
    info.cpus = limit_cpus(&info.machine, &request->settings, environ);
    output_open_gpus(request, &info.machine.kernel, &info.gpus);
    if (request->json)
        print_json(&info);
    else
        print_text(&info);
    gpus_close(&info.gpus);
    machine_free(&info.machine);
    return 0;
}
