#include "ctl/output.h"

#include "base/message.h"
#include "base/number.h"

#include <inttypes.h>
#include <time.h>

json_t *output_json_gpus(const struct gpus *gpus)
{
    json_t *list = json_array();
    for (size_t i = 0; i < gpus->count; i++) {
        const struct gpu *gpu = &gpus->items[i];
        json_t *item = json_object();
        json_put_text(item, "name", gpu->name);
        json_put_text(item, "vendor", gpu_vendor(gpu));
        json_put_figure(item, "memory_total_bytes", gpu->memory_total_bytes);
        json_put_figure(item, "memory_used_bytes", gpu->memory_used_bytes);
        json_put_figure(item, "utilization_percent", gpu->utilization_percent);
        json_put_figure(item, "gtt_total_bytes", gpu->gtt_total_bytes);
        json_put_figure(item, "gtt_used_bytes", gpu->gtt_used_bytes);
        json_array_append_new(list, item);
    }
    return list;
}

json_t *output_json_document(void)
{
    return must(json_pack("{s:i}", "version", 1));
}

void output_json(FILE *out, json_t *value)
{
    json_dumpf(value, out, JSON_REAL_PRECISION(10));
    fputc('\n', out);
    json_decref(value);
}

struct short_text duration_format(uint64_t ms)
{
    struct short_text out = {"-"};
    if (ms == UNKNOWN)
        return out;
    uint64_t seconds = add_u64(ms, 500) / 1000, minutes = seconds / 60;
    if (ms < 9950)
        snprintf(out.text, sizeof out.text, "%.1f s", (double)ms / 1000);
    else if (minutes == 0)
        snprintf(out.text, sizeof out.text, "%" PRIu64 " s", seconds);
    else if (minutes < 60)
        snprintf(out.text, sizeof out.text, "%" PRIu64 " min %02" PRIu64 " s", minutes,
                 seconds % 60);
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64 " h %02" PRIu64 " min", minutes / 60,
                 minutes % 60);
    return out;
}

struct short_text date_format(uint64_t time_ms)
{
    struct short_text out = {"-"};
    time_t seconds = (time_t)(time_ms / 1000);
    struct tm local;
    if (localtime_r(&seconds, &local))
        strftime(out.text, sizeof out.text, "%Y-%m-%d %H:%M:%S", &local);
    return out;
}

struct short_text percent_format(uint64_t percent)
{
    struct short_text out = {"-"};
    if (percent != UNKNOWN)
        snprintf(out.text, sizeof out.text, "%" PRIu64 "%%", percent);
    return out;
}

struct short_text count_format(uint64_t count)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%" PRIu64, count);
    return out;
}

struct short_text cpus_format(uint64_t cpus)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%" PRIu64 " CPU%s", cpus, text_plural(cpus));
    return out;
}

void output_open_gpus(const struct request *request, const struct kernel *kernel, struct gpus *gpus)
{
    gpus_open(kernel, gpus);
    if (gpus->problem && !request->settings.quiet)
        message("%s", gpus->problem);
}
