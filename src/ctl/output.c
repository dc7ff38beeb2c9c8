#include "ctl/output.h"

#include "base/message.h"
#include "base/number.h"

#include <stdarg.h>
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

struct short_text short_format(const char *format, ...)
{
    struct short_text out;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out.text, sizeof out.text, format, arguments);
    va_end(arguments);
    return out;
}

struct short_text duration_format(uint64_t ms)
{
    uint64_t seconds = add_u64(ms, 500) / 1000, minutes = seconds / 60;
    if (ms == UNKNOWN)
        return short_format("-");
    if (ms < 9950)
        return short_format("%.1f s", (double)ms / 1000);
    if (minutes == 0)
        return short_format("%" PRIu64 " s", seconds);
    if (minutes < 60)
        return short_format("%" PRIu64 " min %02" PRIu64 " s", minutes, seconds % 60);
    return short_format("%" PRIu64 " h %02" PRIu64 " min", minutes / 60, minutes % 60);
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
    return percent == UNKNOWN ? short_format("-") : short_format("%" PRIu64 "%%", percent);
}

struct short_text cpus_format(uint64_t cpus)
{
    return short_format("%" PRIu64 " CPU%s", cpus, text_plural(cpus));
}

void output_open_gpus(const struct request *request, const struct kernel *kernel, struct gpus *gpus)
{
    gpus_open(kernel, gpus);
    if (gpus->problem && !request->settings.quiet)
        message("%s", gpus->problem);
}
