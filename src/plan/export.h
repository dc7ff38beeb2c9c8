/* A plan for programs to read: as JSON, or as variables for shells, CI runners and containers. */
#pragma once

#include "plan/plan.h"

#include <stdio.h>

void export_json(FILE *out, const struct plan_input *input, const struct plan *plan);

struct export_format;

/* NULL if there is no format of that name. */
const struct export_format *export_format_find(const char *name);

bool export_format_is_for_shell(const struct export_format *format);

/* Returns NULL. If the format cannot hold some value, it prints nothing, and returns a line that
 * says so for the caller to free. */
char *export_print(FILE *out, const struct export_format *format,
                   const struct variables *variables);
