/* Memory sizes as people type and read them. */
#pragma once

#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* Reads 6G, 6g, 6GB, 6GiB, 6Gi, "6 GiB", 1.5G or a bare number of bytes; all units are binary.
 * Returns NULL, or why the text is no size, worded to follow it ("is too large"). */
const char *size_parse(const char *text, uint64_t *bytes);

struct size_text {
    char text[32];
};

/* "512 MiB" below 1 GiB, "1.5 GiB" from there, or "unknown". */
struct size_text size_format(uint64_t bytes);

/* For printf arguments: the text lasts until the end of the enclosing statement. */
#define SIZE_TEXT(bytes) (size_format(bytes).text)
