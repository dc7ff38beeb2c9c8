/* The GPUs, for buildguardctl alone: asking a driver is far too slow for the path of a compile. */
#pragma once

#include "probe/kernel.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum gpu_source {
    GPU_SOURCE_NVML,
    GPU_SOURCE_SYSFS,
    GPU_SOURCE_ROCM_SMI,
};

/* Any figure may be UNKNOWN. */
struct gpu {
    enum gpu_source source;
    char *name;     /* printable, or NULL */
    char *location; /* the directory in sysfs, or rocm-smi's name for the card */
    void *handle;   /* NVML's */
    uint64_t memory_total_bytes;
    uint64_t memory_used_bytes;
    uint64_t gtt_total_bytes; /* host memory that an AMD GPU may map: the real pool of an APU */
    uint64_t gtt_used_bytes;
    uint64_t instance_bytes; /* of the smallest MIG instance, on a host that sees the whole card */
    bool has_northbridge;    /* its sensors say that it is part of an APU */
    uint64_t utilization_percent;
};

struct gpus {
    struct gpu *items;
    size_t count;
    const struct kernel *kernel;
    struct nvml *nvml;
    char *rocm_smi_path; /* NULL unless it is in use */
    const char *problem; /* why some GPUs may be missing, or NULL */
};

/* Finds the GPUs and reads them. Under a sysroot only sysfs is asked. kernel must outlive gpus. */
void gpus_open(const struct kernel *kernel, struct gpus *gpus);

/* Reads all figures again. The list stays the same: a lost GPU's figures become UNKNOWN. */
void gpus_refresh(struct gpus *gpus);

/* Reads utilisation alone, and only where that is cheap: rocm-smi is not run. */
void gpus_refresh_utilization(struct gpus *gpus);
void gpus_close(struct gpus *gpus);

/* Whether it is an AMD GPU inside the processor, whose VRAM is only a slice of the host's RAM. */
bool gpu_is_integrated(const struct gpu *gpu);

/* "nvidia" or "amd". */
const char *gpu_vendor(const struct gpu *gpu);
