/* A stand-in for libnvidia-ml.so.1. MOCK_NVML names one of the machines below.
 *
 *     cc -shared -fPIC mock-nvml.c -o libnvidia-ml.so.1
 *
 * With -DWITHOUT_MIG it lacks the calls that older drivers lack. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GIB (1ULL << 30)
#define MIG_SLOTS 7

enum {
    NOT_SUPPORTED = 3,
    NO_PERMISSION = 4,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
    VERSION_MISMATCH = 18,
    UNKNOWN_ERROR = 999,
};

struct device {
    const char *machine;
    const char *name; /* NULL: asking for it fails */
    unsigned long long total, used;
    unsigned busy;
    int open_status, memory_status, busy_status;
    unsigned flickers; /* busy at every other look */
    unsigned lost_at;  /* this look at its memory, counting from 1 */
    struct device *slots[MIG_SLOTS];
};

static struct device large_slice = {"", "A100 MIG 3g.20gb", 20 * GIB, GIB,
                                    .busy_status = NOT_SUPPORTED};
static struct device small_slice = {"", NULL, 5 * GIB, 0, .busy_status = NOT_SUPPORTED};

static struct device devices[] = {
    {"two", "NVIDIA H100", 80 * GIB, 8 * GIB, .busy = 35},
    {"two", "NVIDIA L4", 24 * GIB, 12 * GIB, .busy = 100},
    {"gb10", "NVIDIA GB10", .busy = 7, .memory_status = NOT_SUPPORTED},
    {"troubled", "hidden", GIB, .open_status = NO_PERMISSION},
    {"troubled", "lost early", GIB, .open_status = GPU_IS_LOST},
    {"troubled", "lost late", GIB, .memory_status = GPU_IS_LOST},
    {"troubled", "no total", 0, 0, .busy = 1},
    {"troubled", NULL, 16 * GIB, 0, .busy_status = UNKNOWN_ERROR},
    {"mig-container", "A100", .memory_status = NO_PERMISSION, .busy_status = NOT_SUPPORTED,
     .slots = {[1] = &large_slice, [6] = &small_slice}},
    {"mig-host", "A100", 42505273344, 14987362304, .busy_status = NOT_SUPPORTED,
     .slots = {[1] = &large_slice, [6] = &small_slice}},
    {"odd-name",
     "a\"b\\c\nd\xff and then so many more words that the usual buffer of ninety-six bytes cannot "
     "hold all of the name",
     GIB, .busy = 0},
    {"flickering", "flickering", GIB, .flickers = 1},
    {"falling-off", "falling off", GIB, .lost_at = 2},
};

static int is_machine(const char *name)
{
    const char *machine = getenv("MOCK_NVML");
    return strcmp(machine ? machine : "", name) == 0;
}

static struct device *find(unsigned index)
{
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++) {
        if (is_machine(devices[i].machine) && index-- == 0)
            return &devices[i];
    }
    return NULL;
}

int nvmlInit_v2(void)
{
    if (is_machine("mismatch"))
        return VERSION_MISMATCH;
    return find(0) ? 0 : DRIVER_NOT_LOADED;
}

int nvmlShutdown(void)
{
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    for (*count = 0; find(*count);)
        ++*count;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct device **device)
{
    *device = find(index);
    return (*device)->open_status;
}

int nvmlDeviceGetName(const struct device *device, char *name, unsigned length)
{
    if (!device->name)
        return UNKNOWN_ERROR;
    return (unsigned)snprintf(name, length, "%s", device->name) < length ? 0 : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetMemoryInfo(struct device *device, unsigned long long memory[3])
{
    if (device->lost_at && --device->lost_at == 0)
        device->memory_status = device->busy_status = GPU_IS_LOST;
    memory[0] = device->memory_status ? 12345 : device->total;
    memory[1] = device->total - device->used;
    memory[2] = device->used;
    return device->memory_status;
}

int nvmlDeviceGetUtilizationRates(struct device *device, unsigned rates[2])
{
    if (device->flickers)
        device->busy = 100 - device->busy;
    rates[0] = device->busy;
    rates[1] = 99;
    return device->busy_status;
}

#ifndef WITHOUT_MIG
int nvmlDeviceGetMigMode(const struct device *device, unsigned *current, unsigned *pending)
{
    *current = *pending = device->slots[1] != NULL;
    return *current ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetMaxMigDeviceCount(const struct device *device, unsigned *count)
{
    *count = device->slots[1] ? MIG_SLOTS : 0;
    return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const struct device *device, unsigned index,
                                        struct device **instance)
{
    *instance = device->slots[index];
    return *instance ? 0 : NOT_FOUND;
}
#endif
