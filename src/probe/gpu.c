#include "probe/gpu_sources.h"

#include "base/cleanup.h"
#include "base/libc.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* Firmware usually sets aside 512 MiB or 2 GiB for an APU. This tells one where no sensor does, as
 * under rocm-smi. A card with so little is of no use for training either. */
#define MAX_USUAL_APU_VRAM_BYTES (2 * GIB)

struct gpu *gpus_add(struct gpus *gpus, enum gpu_source source)
{
    gpus->items = must(reallocarray(gpus->items, gpus->count + 1, sizeof *gpus->items));
    gpus->items[gpus->count] = (struct gpu){
        .source = source,
        .memory_total_bytes = UNKNOWN,
        .memory_used_bytes = UNKNOWN,
        .gtt_total_bytes = UNKNOWN,
        .gtt_used_bytes = UNKNOWN,
        .instance_bytes = UNKNOWN,
        .utilization_percent = UNKNOWN,
    };
    return &gpus->items[gpus->count++];
}

void gpu_set_name(struct gpu *gpu, const char *name)
{
    size_t length = name ? strlen(name) : 0;
    while (length && isspace((unsigned char)name[length - 1]))
        length--;
    if (!length)
        return;
    AUTO_FREE char *trimmed = must(strndup(name, length));
    free(gpu->name);
    gpu->name = text_printable(trimmed);
}

void gpu_set_memory(struct gpu *gpu, uint64_t total_bytes, uint64_t used_bytes)
{
    gpu->memory_total_bytes = total_bytes ? total_bytes : UNKNOWN;
    gpu->memory_used_bytes = total_bytes ? used_bytes : UNKNOWN;
}

void gpu_set_utilization(struct gpu *gpu, uint64_t percent)
{
    gpu->utilization_percent = percent <= 100 ? percent : UNKNOWN;
}

bool gpu_is_integrated(const struct gpu *gpu)
{
    if (gpu->source == GPU_SOURCE_NVML)
        return false;
    return gpu->has_northbridge || (gpu->memory_total_bytes <= MAX_USUAL_APU_VRAM_BYTES &&
                                    gpu->gtt_total_bytes > gpu->memory_total_bytes);
}

const char *gpu_vendor(const struct gpu *gpu)
{
    return gpu->source == GPU_SOURCE_NVML ? "nvidia" : "amd";
}

void gpus_free_list(struct gpus *gpus)
{
    for (size_t i = 0; i < gpus->count; i++) {
        free(gpus->items[i].name);
        free(gpus->items[i].location);
    }
    free(gpus->items);
}
