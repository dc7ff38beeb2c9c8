/* The files that the user names. "-" is stdin or stdout. */
#pragma once

#include <stdio.h>

struct file_text {
    char *bytes; /* for the caller to free, also after a failure */
    size_t length;
};

/* Returns NULL, or why it failed, for the caller to free; `kind` names what the file
 * should be. It waits for a pipe, which file_read does not. */
char *input_from_file(const char *path, size_t max_bytes, const char *kind, struct file_text *text);

typedef void output_writer(FILE *out, const void *subject);

/* Replaces path in one step, so that no reader sees a part. Devices and FIFOs are written in place.
 * Returns 0, or says what failed and returns the exit status. */
int output_to_file(const char *path, output_writer *write_content, const void *subject);
