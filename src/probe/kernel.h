/* The one way to the files under /proc and /sys, so that a capture can stand in for them. */
#pragma once

#include <stdint.h>

struct kernel {
    const char *sysroot; /* NULL for the running system */
    /* If set, it is shown each file that was read, by its path on the running system. */
    void (*on_read)(void *context, const char *path, const char *content);
    void *context;
};

/* The content of dir/name, for the caller to free, or NULL. */
char *kernel_read(const struct kernel *kernel, const char *dir, const char *name);

/* The number that dir/name holds. UNKNOWN for anything else, "max" included. */
uint64_t kernel_read_number(const struct kernel *kernel, const char *dir, const char *name);

/* The number after key in dir/name, or UNKNOWN. */
uint64_t kernel_read_key(const struct kernel *kernel, const char *dir, const char *name,
                         const char *key);
