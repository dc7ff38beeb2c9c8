/* NVIDIA GPUs through NVML, loaded at run time so that nothing of NVIDIA's is needed to build. */
#include "probe/gpu_sources.h"

#include "base/number.h"
#include "base/text.h"
#include "config.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

/* The name without a version can be missing, or a stub under WSL2. */
#define NVML_LIBRARY "libnvidia-ml.so.1"

enum {
    NVML_SUCCESS = 0,
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_GPU_IS_LOST = 15,
    NVML_VERSION_MISMATCH = 18,
};

enum {
    NAME_BYTES = 96,
    LONG_NAME_BYTES = 1024,
    MIG_ENABLED = 1,
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_utilization {
    unsigned gpu, memory;
};

/* Only the first three are certain to be there. */
struct nvml {
    int (*init)(void);
    int (*get_count)(unsigned *count);
    int (*get_handle)(unsigned index, void **device);
    int (*get_name)(void *device, char *name, unsigned length);
    int (*get_memory)(void *device, struct nvml_memory *memory);
    int (*get_utilization)(void *device, struct nvml_utilization *utilization);
    int (*get_mig_mode)(void *device, unsigned *current, unsigned *pending);
    int (*get_mig_slot_count)(void *device, unsigned *count);
    int (*get_mig_handle)(void *device, unsigned index, void **instance);
    int (*shutdown)(void);
};

/* The library is never unloaded: it may have started threads. */
static bool load(struct nvml *nvml)
{
    void *library = dlopen(NVML_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return false;
    nvml->init = dlsym(library, "nvmlInit_v2");
    nvml->get_count = dlsym(library, "nvmlDeviceGetCount_v2");
    nvml->get_handle = dlsym(library, "nvmlDeviceGetHandleByIndex_v2");
    nvml->get_name = dlsym(library, "nvmlDeviceGetName");
    nvml->get_memory = dlsym(library, "nvmlDeviceGetMemoryInfo");
    nvml->get_utilization = dlsym(library, "nvmlDeviceGetUtilizationRates");
    nvml->get_mig_mode = dlsym(library, "nvmlDeviceGetMigMode");
    nvml->get_mig_slot_count = dlsym(library, "nvmlDeviceGetMaxMigDeviceCount");
    nvml->get_mig_handle = dlsym(library, "nvmlDeviceGetMigDeviceHandleByIndex");
    nvml->shutdown = dlsym(library, "nvmlShutdown");
    return nvml->init && nvml->get_count && nvml->get_handle;
}

/* The readers return false for a GPU that has fallen off the bus. */
static bool read_name(const struct nvml *nvml, void *device, char name[LONG_NAME_BYTES])
{
    int status = nvml->get_name ? nvml->get_name(device, name, NAME_BYTES) : -1;
    if (status == NVML_INSUFFICIENT_SIZE)
        status = nvml->get_name(device, name, LONG_NAME_BYTES - 1);
    if (status != NVML_SUCCESS)
        name[0] = '\0';
    return status != NVML_GPU_IS_LOST;
}

static bool read_memory(const struct nvml *nvml, struct gpu *gpu)
{
    struct nvml_memory memory = {0};
    int status = nvml->get_memory ? nvml->get_memory(gpu->handle, &memory) : -1;
    gpu_set_memory(gpu, status == NVML_SUCCESS ? memory.total : 0, memory.used);
    return status != NVML_GPU_IS_LOST;
}

static bool read_utilization(const struct nvml *nvml, struct gpu *gpu)
{
    struct nvml_utilization rates = {0};
    int status = nvml->get_utilization ? nvml->get_utilization(gpu->handle, &rates) : -1;
    gpu_set_utilization(gpu, status == NVML_SUCCESS ? rates.gpu : UNKNOWN);
    return status != NVML_GPU_IS_LOST;
}

void nvml_read_memory(const struct nvml *nvml, struct gpu *gpu)
{
    read_memory(nvml, gpu);
}

void nvml_read_utilization(const struct nvml *nvml, struct gpu *gpu)
{
    read_utilization(nvml, gpu);
}

static bool add_device(struct gpus *gpus, const struct nvml *nvml, void *device)
{
    char name[LONG_NAME_BYTES] = "";
    struct gpu *gpu = gpus_add(gpus, GPU_SOURCE_NVML);
    gpu->handle = device;
    if (!read_name(nvml, device, name) || !read_memory(nvml, gpu) || !read_utilization(nvml, gpu)) {
        gpus->count--;
        return false;
    }
    gpu_set_name(gpu, name);
    return true;
}

static void add_mig_instances(struct gpus *gpus, const struct nvml *nvml, void *device)
{
    unsigned mode = 0, pending_mode = 0, slot_count = 0;
    if (!nvml->get_mig_mode || !nvml->get_mig_slot_count || !nvml->get_mig_handle ||
        nvml->get_mig_mode(device, &mode, &pending_mode) != NVML_SUCCESS || mode != MIG_ENABLED ||
        nvml->get_mig_slot_count(device, &slot_count) != NVML_SUCCESS)
        return;
    for (unsigned slot = 0; slot < slot_count; slot++) {
        void *instance;
        if (nvml->get_mig_handle(device, slot, &instance) == NVML_SUCCESS)
            add_device(gpus, nvml, instance);
    }
}

/* A card that MIG has split is shown whole on its host. A container may not read the card's memory,
 * and is shown its instances in the card's place. */
static void resolve_mig(struct gpus *gpus)
{
    struct gpu *card = &gpus->items[gpus->count - 1];
    struct gpus instances = {0};
    add_mig_instances(&instances, gpus->nvml, card->handle);
    if (instances.count && card->memory_total_bytes == UNKNOWN) {
        char *card_name = card->name;
        gpus->count--;
        for (size_t i = 0; i < instances.count; i++) {
            struct gpu *instance = gpus_add(gpus, GPU_SOURCE_NVML);
            *instance = instances.items[i];
            if (!instance->name)
                gpu_set_name(instance, card_name);
        }
        free(card_name);
        instances.count = 0;
    }
    for (size_t i = 0; i < instances.count; i++)
        card->instance_bytes = min_u64(card->instance_bytes, instances.items[i].memory_total_bytes);
    gpus_free_list(&instances);
}

void nvml_find(struct gpus *gpus)
{
    /* Loading NVML would load the system's libc too, which may clash with our static one. */
    if (STATIC_LIBC) {
        if (access("/dev/nvidiactl", F_OK) == 0)
            gpus->problem = "cannot read NVIDIA GPUs: this static build cannot load " NVML_LIBRARY;
        return;
    }
    struct nvml nvml;
    if (!load(&nvml))
        return;
    int status = nvml.init();
    if (status == NVML_VERSION_MISMATCH)
        gpus->problem = "cannot read NVIDIA GPUs: the versions of " NVML_LIBRARY
                        " and the kernel driver differ (a mismatch that a reboot usually cures)";
    if (status != NVML_SUCCESS)
        return;
    gpus->nvml = must(malloc(sizeof nvml));
    *gpus->nvml = nvml;

    unsigned count = 0;
    if (nvml.get_count(&count) != NVML_SUCCESS)
        return;
    /* The count includes devices that this process may not open. */
    for (unsigned index = 0; index < count; index++) {
        void *device;
        if (nvml.get_handle(index, &device) == NVML_SUCCESS && add_device(gpus, &nvml, device))
            resolve_mig(gpus);
    }
}

void nvml_close(struct nvml *nvml)
{
    if (nvml->shutdown)
        nvml->shutdown();
    free(nvml);
}
