/* The commands that size other work: batch and threads. */
#include "ctl/commands.h"

#include "base/environment.h"
#include "base/message.h"
#include "base/number.h"
#include "ctl/output.h"
#include "ctl/value.h"
#include "plan/limit.h"
#include "plan/plan.h"

#include <inttypes.h>

enum {
    USABLE_PERCENT = 70,
    DEFAULT_VALUES_PER_TOKEN = 16,
};

static bool has_discrete_gpu(const struct gpus *gpus)
{
    for (size_t i = 0; i < gpus->count; i++) {
        if (!gpu_is_integrated(&gpus->items[i]))
            return true;
    }
    return false;
}

/* UNKNOWN if no GPU reports its memory. Under MIG a process gets one instance, never the card. */
static uint64_t smallest_gpu_bytes(const struct request *request)
{
    const struct kernel kernel = {.sysroot = request->settings.sysroot};
    struct gpus gpus;
    output_open_gpus(request, &kernel, &gpus);
    uint64_t smallest_bytes = UNKNOWN;
    for (size_t i = 0; i < gpus.count; i++) {
        if (gpu_is_integrated(&gpus.items[i]) && has_discrete_gpu(&gpus)) {
            if (!request->settings.quiet)
                message("GPU %zu is integrated, and is left out", i);
            continue;
        }
        uint64_t bytes = min_u64(gpus.items[i].memory_total_bytes, gpus.items[i].instance_bytes);
        if (bytes == UNKNOWN && !request->settings.quiet)
            message("GPU %zu does not report its memory, and is left out", i);
        smallest_bytes = min_u64(smallest_bytes, bytes);
    }
    gpus_close(&gpus);
    return smallest_bytes;
}

static void print_note(const struct request *request, uint64_t gpu_bytes, uint64_t token_bytes)
{
    if (request->token_bytes == UNKNOWN)
        message("the default of %" PRIu64 " bytes per token knows nothing of the model, so it "
                "gives only a loose upper bound; set --bytes-per-token (see buildguardctl(1))",
                token_bytes);
    if (gpu_bytes == UNKNOWN)
        message("no GPU memory was found, so the batch size is 1");
}

int command_batch(const struct request *request)
{
    if (request->sequence_length == UNKNOWN) {
        message("batch needs --seq-len, the number of tokens in a sequence");
        return STATUS_OWN_FAILURE;
    }
    uint64_t token_bytes =
        known_or(request->token_bytes, mul_u64(request->dtype_bytes, DEFAULT_VALUES_PER_TOKEN));
    uint64_t gpu_bytes = smallest_gpu_bytes(request);
    uint64_t usable_bytes = mul_u64(known_or(gpu_bytes, 0), USABLE_PERCENT) / 100;
    uint64_t size = max_u64(usable_bytes / request->sequence_length / token_bytes, 1);
    if (!request->settings.quiet)
        print_note(request, gpu_bytes, token_bytes);

    if (!request->json) {
        printf("%" PRIu64 "\n", size);
        return 0;
    }
    json_t *root = output_json_document();
    json_put_figure(root, "batch_size", size);
    json_put_figure(root, "gpu_memory_bytes", gpu_bytes);
    json_put_figure(root, "bytes_per_token", token_bytes);
    output_json(stdout, root);
    return 0;
}

static uint64_t default_pool_size(const struct request *request)
{
    struct machine machine;
    machine_probe(&(struct kernel){.sysroot = request->settings.sysroot}, &machine);
    uint64_t cpus = limit_cpus(&machine, &request->settings, environ);
    machine_free(&machine);
    return pool_size(cpus, request->threads_per_cpu, request->max_threads);
}

int command_threads(const struct request *request)
{
    AUTO_FREE char *variable = text_trimmed(environment_get(environ, request->pool_variable));
    const char *source = "option";
    uint64_t size = request->pool_size;
    if (size == UNKNOWN && *variable) {
        source = "environment";
        if (!value_parse_count(request->pool_variable, variable, &size))
            return STATUS_OWN_FAILURE;
    } else if (size == UNKNOWN) {
        source = "cpus";
        size = default_pool_size(request);
    }

    if (!request->json) {
        printf("%" PRIu64 "\n", size);
        return 0;
    }
    json_t *root = output_json_document();
    json_put_figure(root, "threads", size);
    json_put_text(root, "source", source);
    output_json(stdout, root);
    return 0;
}
