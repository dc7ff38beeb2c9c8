/* buildguardctl's command line. */
#pragma once

#include "plan/settings.h"

struct request {
    struct settings settings;
    struct words operands;
    bool json;

    uint64_t interval_ms;
    uint64_t count; /* UNKNOWN for no end */
    const char *output_path;

    bool list;
    bool all;
    bool markdown;
    double fail_above_percent; /* infinite when not given */
    const char *build_id;
    const char *html_path;
    const char *trace_path;

    struct words sizes; /* for estimate: every --memory and --cpus, as a name and then a value */

    const char *export_path;
    const char *import_path;

    uint64_t pool_size; /* UNKNOWN when not given */
    uint64_t threads_per_cpu;
    uint64_t max_threads;
    const char *pool_variable;

    uint64_t sequence_length; /* UNKNOWN when not given */
    uint64_t dtype_bytes;
    uint64_t token_bytes; /* UNKNOWN when not given */
};

/* Runs the command that the arguments name, and returns the exit status. */
int request_run(int argc, char **argv);
