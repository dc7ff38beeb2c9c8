/* buildguardctl's command line. */
#pragma once

#include "plan/settings.h"

/* One --memory or --cpus, with the fields of struct settings. */
struct machine_request {
    uint64_t memory_bytes;
    double memory_share;
    uint64_t cpus;
};

struct request {
    int (*run)(const struct request *request); /* the subcommand; it returns the exit status */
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

    struct machine_request *machines; /* for estimate, which takes those flags many times */
    size_t machine_count;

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

/* Returns false once it has said what is wrong. Either way, the caller frees request. */
bool request_parse(int argc, char **argv, struct request *request);
void request_free(struct request *request);
