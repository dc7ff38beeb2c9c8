/* The readers of each source, and how they fill in the list. */
#pragma once

#include "probe/gpu.h"

/* Appends a GPU of which nothing is known. The pointer lasts until the next is added. */
struct gpu *gpus_add(struct gpus *gpus, enum gpu_source source);
void gpus_free_list(struct gpus *gpus);

/* A blank name, or NULL, leaves it unknown. */
void gpu_set_name(struct gpu *gpu, const char *name);

/* Drivers give a total of 0 for memory that they cannot see. */
void gpu_set_memory(struct gpu *gpu, uint64_t total_bytes, uint64_t used_bytes);
void gpu_set_utilization(struct gpu *gpu, uint64_t percent);

void nvml_find(struct gpus *gpus);
void nvml_read_memory(const struct nvml *nvml, struct gpu *gpu);
void nvml_read_utilization(const struct nvml *nvml, struct gpu *gpu);
void nvml_close(struct nvml *nvml);

void amdgpu_find(struct gpus *gpus);
void amdgpu_read_memory(const struct kernel *kernel, struct gpu *gpu);
void amdgpu_read_utilization(const struct kernel *kernel, struct gpu *gpu);

void rocm_smi_find(struct gpus *gpus);
void rocm_smi_refresh(struct gpus *gpus);

/* Adds the cards in rocm-smi's output. */
void rocm_smi_parse(const char *output, struct gpus *gpus);
