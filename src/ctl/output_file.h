/* The file that --output or --html names. */
#pragma once

#include <stdio.h>

typedef void output_writer(FILE *out, const void *subject);

/* Replaces path in one step, so that no reader sees a part. Devices and FIFOs are written in place,
 * and "-" is stdout. Returns 0, or says what failed and returns the exit status. */
int output_to_file(const char *path, output_writer *write_content, const void *subject);
