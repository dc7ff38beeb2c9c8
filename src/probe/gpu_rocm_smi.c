/* AMD GPUs through rocm-smi, for containers whose sysfs shows no card. */
#include "probe/gpu_sources.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"

#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    TIMEOUT_MS = 10000,
    DEATH_TIMEOUT_MS = 500, /* a process stuck in the driver outlasts even SIGKILL */
    POLL_MS = 10,
    MAX_OUTPUT_BYTES = MIB,
};

/* The case of keys changes between releases. They must match whole, because some contain others. */
static const char *card_text(json_t *card, const char *wanted)
{
    const char *key;
    json_t *value;
    json_object_foreach(card, key, value)
    {
        const char *text = json_string_value(value);
        if (text && *text && strcasecmp(key, wanted) == 0 && strcasecmp(text, "N/A") != 0)
            return text;
    }
    return NULL;
}

static uint64_t card_number(json_t *card, const char *key)
{
    return number_parse(card_text(card, key));
}

static void add_card(struct gpus *gpus, const char *location, json_t *card)
{
    struct gpu *gpu = gpus_add(gpus, GPU_SOURCE_ROCM_SMI);
    gpu->location = must(strdup(location));
    const char *series = card_text(card, "Card Series");
    gpu_set_name(gpu, series ? series : card_text(card, "Device Name"));
    gpu_set_memory(gpu, card_number(card, "VRAM Total Memory (B)"),
                   card_number(card, "VRAM Total Used Memory (B)"));
    gpu->gtt_total_bytes = card_number(card, "GTT Total Memory (B)");
    gpu->gtt_used_bytes = card_number(card, "GTT Total Used Memory (B)");
    gpu_set_utilization(gpu, card_number(card, "GPU use (%)"));
}

void rocm_smi_parse(const char *output, struct gpus *gpus)
{
    /* Warnings may stand before and after the JSON, or in its place. */
    const char *brace = strchr(output, '{');
    json_auto_t *root = brace ? json_loads(brace, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    const char *key;
    json_t *card;
    json_object_foreach(root, key, card)
    {
        if (strncasecmp(key, "card", strlen("card")) == 0 && json_is_object(card))
            add_card(gpus, key, card);
    }
}

/* It gets a process group of its own, so that a time-out ends its children too. */
static pid_t spawn(char *path, int output_fd)
{
    char *arguments[] = {
        path, "--showproductname", "--showuse", "--showmeminfo", "vram", "gtt", "--json", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t pid;
    int error = posix_spawn(&pid, path, &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error ? -1 : pid;
}

static bool ends_within(pid_t pid, uint64_t timeout_ms)
{
    uint64_t deadline_ms = monotonic_ms() + timeout_ms;
    while (waitpid(pid, NULL, WNOHANG) == 0) {
        if (monotonic_ms() >= deadline_ms)
            return false;
        sleep_ms(POLL_MS);
    }
    return true;
}

/* Adds the cards that the program lists to cards. Returns false if it had to be killed. */
static bool ask(char *path, struct gpus *cards)
{
    AUTO_CLOSE int fd = file_above_stdio(memfd_create("rocm-smi", MFD_CLOEXEC));
    pid_t pid = fd < 0 ? -1 : spawn(path, fd);
    if (pid < 0)
        return true;
    if (!ends_within(pid, TIMEOUT_MS)) {
        kill(-pid, SIGKILL);
        ends_within(pid, DEATH_TIMEOUT_MS);
        return false;
    }
    AUTO_FREE char *output = must(calloc(MAX_OUTPUT_BYTES + 1, 1));
    if (pread(fd, output, MAX_OUTPUT_BYTES, 0) > 0)
        rocm_smi_parse(output, cards);
    return true;
}

static void stop_asking(struct gpus *gpus)
{
    free(gpus->rocm_smi_path);
    gpus->rocm_smi_path = NULL;
}

void rocm_smi_find(struct gpus *gpus)
{
    gpus->rocm_smi_path = file_find_program("rocm-smi");
    if (!gpus->rocm_smi_path)
        gpus->rocm_smi_path = file_find_program("/opt/rocm/bin/rocm-smi");
    size_t other_count = gpus->count;
    if (gpus->rocm_smi_path && !ask(gpus->rocm_smi_path, gpus))
        gpus->problem = "cannot read AMD GPUs: rocm-smi gave no answer in 10 s";
    if (gpus->count == other_count)
        stop_asking(gpus);
}

static void copy_figures(struct gpu *gpu, const struct gpus *cards)
{
    gpu->memory_used_bytes = gpu->gtt_used_bytes = gpu->utilization_percent = UNKNOWN;
    for (size_t i = 0; i < cards->count; i++) {
        const struct gpu *card = &cards->items[i];
        if (strcmp(card->location, gpu->location) != 0)
            continue;
        gpu_set_memory(gpu, card->memory_total_bytes, card->memory_used_bytes);
        gpu->gtt_used_bytes = card->gtt_used_bytes;
        gpu->utilization_percent = card->utilization_percent;
    }
}

void rocm_smi_refresh(struct gpus *gpus)
{
    struct gpus cards = {0};
    if (!ask(gpus->rocm_smi_path, &cards))
        stop_asking(gpus);
    for (size_t i = 0; i < gpus->count; i++) {
        if (gpus->items[i].source == GPU_SOURCE_ROCM_SMI)
            copy_figures(&gpus->items[i], &cards);
    }
    gpus_free_list(&cards);
}
