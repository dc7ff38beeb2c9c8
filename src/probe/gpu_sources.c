/* Asks each source in turn. */
#include "probe/gpu_sources.h"

#include <stdlib.h>

void gpus_open(const struct kernel *kernel, struct gpus *gpus)
{
    *gpus = (struct gpus){.kernel = kernel};
    if (!kernel->sysroot)
        nvml_find(gpus);
    size_t nvidia_count = gpus->count;
    amdgpu_find(gpus);
    if (!kernel->sysroot && gpus->count == nvidia_count)
        rocm_smi_find(gpus);
}

void gpus_refresh_utilization(struct gpus *gpus)
{
    for (size_t i = 0; i < gpus->count; i++) {
        struct gpu *gpu = &gpus->items[i];
        if (gpu->source == GPU_SOURCE_NVML)
            nvml_read_utilization(gpus->nvml, gpu);
        else if (gpu->source == GPU_SOURCE_SYSFS)
            amdgpu_read_utilization(gpus->kernel, gpu);
    }
}

void gpus_refresh(struct gpus *gpus)
{
    for (size_t i = 0; i < gpus->count; i++) {
        struct gpu *gpu = &gpus->items[i];
        if (gpu->source == GPU_SOURCE_NVML)
            nvml_read_memory(gpus->nvml, gpu);
        else if (gpu->source == GPU_SOURCE_SYSFS)
            amdgpu_read_memory(gpus->kernel, gpu);
    }
    gpus_refresh_utilization(gpus);
    if (gpus->rocm_smi_path)
        rocm_smi_refresh(gpus);
}

void gpus_close(struct gpus *gpus)
{
    gpus_free_list(gpus);
    free(gpus->rocm_smi_path);
    if (gpus->nvml)
        nvml_close(gpus->nvml);
    *gpus = (struct gpus){0};
}
