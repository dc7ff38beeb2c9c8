/* What the subcommands share in writing figures and JSON. */
#pragma once

#include "base/json.h"
#include "ctl/request.h"
#include "probe/gpu.h"

#include <inttypes.h>
#include <stdio.h>

/* An object that holds the format's version. */
json_t *output_json_document(void);

json_t *output_json_gpus(const struct gpus *gpus);

/* Writes value as one line, and releases it. */
void output_json(FILE *out, json_t *value);

struct short_text {
    char text[32];
};

__attribute__((format(printf, 1, 2))) struct short_text short_format(const char *format, ...);

/* "0.4 s", "12 s", "3 min 05 s" or "2 h 10 min". */
struct short_text duration_format(uint64_t ms);

/* "2026-01-31 14:05:09", in local time. */
struct short_text date_format(uint64_t time_ms);

/* "42%", or "-" for UNKNOWN. */
struct short_text percent_format(uint64_t percent);

/* "1 CPU" or "4 CPUs". */
struct short_text cpus_format(uint64_t cpus);

/* For printf arguments: the text lasts until the end of the enclosing statement. */
#define DURATION_TEXT(ms) (duration_format(ms).text)
#define DATE_TEXT(time_ms) (date_format(time_ms).text)
#define COUNT_TEXT(count) (short_format("%" PRIu64, (uint64_t)(count)).text)
#define CPUS_TEXT(cpus) (cpus_format(cpus).text)
#define PERCENT_TEXT(percent) (percent_format(percent).text)

/* gpus_open, with any problem told on stderr. */
void output_open_gpus(const struct request *request, const struct kernel *kernel,
                      struct gpus *gpus);
