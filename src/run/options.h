/* The wrapper's command line. */
#pragma once

#include "plan/export.h"
#include "plan/settings.h"

#include <stdio.h>

enum action {
    ACTION_RUN,
    ACTION_EXPLAIN,
    ACTION_PRINT_ENV,
    ACTION_HELP,
    ACTION_VERSION,
};

struct options {
    enum action action;
    bool json;
    const struct export_format *format; /* of --print-env */
    struct setting_flags flags;
    char **command; /* the rest of argv; it may be empty */
};

/* Returns NULL, or a line about what is wrong for the caller to free. */
char *options_parse(struct options *options, int argc, char **argv);

bool options_has_flag(const struct options *options, const char *flag);

void options_print_help(FILE *out);
