/* AMD GPUs through the amdgpu driver's files in sysfs. */
#include "probe/gpu_sources.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"

#include <dirent.h>
#include <string.h>

#define DRM_DIR "/sys/class/drm"
#define AMD_VENDOR_ID 0x1002

void amdgpu_read_memory(const struct kernel *kernel, struct gpu *gpu)
{
    gpu_set_memory(gpu, kernel_read_number(kernel, gpu->location, "mem_info_vram_total"),
                   kernel_read_number(kernel, gpu->location, "mem_info_vram_used"));
    gpu->gtt_total_bytes = kernel_read_number(kernel, gpu->location, "mem_info_gtt_total");
    gpu->gtt_used_bytes = kernel_read_number(kernel, gpu->location, "mem_info_gtt_used");
}

/* The read fails on a suspended card and on some APUs, which are GPUs all the same. */
void amdgpu_read_utilization(const struct kernel *kernel, struct gpu *gpu)
{
    gpu_set_utilization(gpu, kernel_read_number(kernel, gpu->location, "gpu_busy_percent"));
}

/* Connectors, such as card0-DP-1, are listed beside the cards. */
static int is_card(const struct dirent *entry)
{
    return text_starts_with(entry->d_name, "card") &&
           number_parse(entry->d_name + strlen("card")) != UNKNOWN;
}

static int is_sensor_dir(const struct dirent *entry)
{
    return text_starts_with(entry->d_name, "hwmon");
}

/* The driver has a northbridge voltage sensor for APUs only. Its label can be read even while the
 * GPU is suspended. */
static bool has_northbridge(const struct kernel *kernel, const char *device_dir)
{
    AUTO_FREE char *dir =
        text_format("%s%s/hwmon", kernel->sysroot ? kernel->sysroot : "", device_dir);
    struct dirent **sensors = NULL;
    int count = scandir(dir, &sensors, is_sensor_dir, NULL);
    bool found = false;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *sensor_dir = text_format("%s/hwmon/%s", device_dir, sensors[i]->d_name);
        AUTO_FREE char *label = kernel_read(kernel, sensor_dir, "in1_label");
        found = found || (label && text_starts_with(label, "vddnb"));
        free(sensors[i]);
    }
    free(sensors);
    return found;
}

static void add_if_amd(struct gpus *gpus, const char *card)
{
    AUTO_FREE char *dir = text_format(DRM_DIR "/%s/device", card);
    AUTO_FREE char *vendor = kernel_read(gpus->kernel, dir, "vendor");
    if (!vendor || strtoul(vendor, NULL, 16) != AMD_VENDOR_ID)
        return;
    struct gpu *gpu = gpus_add(gpus, GPU_SOURCE_SYSFS);
    gpu->location = must(strdup(dir));
    AUTO_FREE char *name = kernel_read(gpus->kernel, dir, "product_name");
    gpu_set_name(gpu, name);
    gpu->has_northbridge = has_northbridge(gpus->kernel, dir);
    amdgpu_read_memory(gpus->kernel, gpu);
    amdgpu_read_utilization(gpus->kernel, gpu);
}

void amdgpu_find(struct gpus *gpus)
{
    const char *sysroot = gpus->kernel->sysroot;
    AUTO_FREE char *dir = text_format("%s" DRM_DIR, sysroot ? sysroot : "");
    struct dirent **cards = NULL;
    int count = scandir(dir, &cards, is_card, versionsort);
    for (int i = 0; i < count; i++) {
        add_if_amd(gpus, cards[i]->d_name);
        free(cards[i]);
    }
    free(cards);
}
