/* A plan's variables, in the forms that shells, CI runners and container engines read. */
#pragma once

#include "plan/variables.h"

#include <stdio.h>

struct export_format;

/* NULL if there is no format of that name. */
const struct export_format *export_format_find(const char *name);

bool export_format_is_for_shell(const struct export_format *format);

/* Returns NULL. If the format cannot hold some value, it prints nothing, and returns a line that
 * says so for the caller to free. */
char *export_print(FILE *out, const struct export_format *format,
                   const struct variables *variables);
