#include "base/private_file.h"

#include "base/number.h"
#include "base/text.h"
#include "config.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The kernel gives our path free of links, so ".." can be resolved in the text. */
static char *beside_program(const char *relative_dir, const char *name)
{
    char dir[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", dir, sizeof dir - 1);
    if (length <= 0)
        return NULL;
    dir[length] = '\0';
    for (char *slash; (slash = strrchr(dir, '/')); relative_dir += strlen("../")) {
        *slash = '\0';
        if (!text_starts_with(relative_dir, "../"))
            break;
    }
    return text_format("%s/%s/%s", dir, relative_dir, name);
}

char *private_file_find(const char *name)
{
    /* The second is the layout of the build tree, whatever libdir was configured. */
    static const char *const DIRS[] = {BIN_TO_PKGLIB, "../lib/" PACKAGE};
    for (size_t i = 0; i < COUNT_OF(DIRS); i++) {
        char *path = beside_program(DIRS[i], name);
        if (path && access(path, R_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}
