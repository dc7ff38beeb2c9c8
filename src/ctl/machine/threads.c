#include "ctl/commands.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/message.h"
#include "ctl/output.h"
#include "ctl/value.h"
#include "plan/limit.h"
#include "plan/pools.h"

#include <inttypes.h>
#include <unistd.h>

static uint64_t default_size(const struct request *request)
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
        size = default_size(request);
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
