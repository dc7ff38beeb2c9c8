/* Reads a file that the user has named. */
#pragma once

#include <stddef.h>

struct input_text {
    char *bytes; /* for the caller to free, also after a failure */
    size_t length;
};

/* "-" is stdin. Returns NULL, or why it failed, for the caller to free; `kind` names what the file
 * should be. It waits for a pipe, which file_read does not. */
char *input_from_file(const char *path, size_t max_bytes, const char *kind,
                      struct input_text *text);
