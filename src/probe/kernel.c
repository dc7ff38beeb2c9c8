#include "probe/kernel.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"

#include <string.h>

/* Mount tables of busy container hosts reach a few megabytes. */
#define MAX_FILE_BYTES (64 * MIB)

char *kernel_read(const struct kernel *kernel, const char *dir, const char *name)
{
    const char *sysroot = kernel->sysroot ? kernel->sysroot : "";
    AUTO_FREE char *path = text_format("%s%s/%s", sysroot, dir, name);
    char *content = file_read(path, MAX_FILE_BYTES, NULL);
    if (content && kernel->on_read)
        kernel->on_read(kernel->context, path + strlen(sysroot), content);
    return content;
}

uint64_t kernel_read_number(const struct kernel *kernel, const char *dir, const char *name)
{
    AUTO_FREE char *content = kernel_read(kernel, dir, name);
    return number_parse(content);
}

uint64_t kernel_read_key(const struct kernel *kernel, const char *dir, const char *name,
                         const char *key)
{
    AUTO_FREE char *content = kernel_read(kernel, dir, name);
    return number_by_key(content, key);
}
