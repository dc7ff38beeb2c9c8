/* A file with no name, which the kernel removes once nothing has it open or mapped. It allocates no
 * memory, since the library that serves malloc uses it too. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns the descriptor, or a negative errno. */
static inline int scratch_file_open(const char *dir)
{
    static const char NAME[] = "/buildguard-spill.XXXXXX";
    int fd = open(dir, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
        return fd >= 0 ? fd : -errno;
    /* overlayfs has O_TMPFILE only from Linux 6.10. */
    char path[PATH_MAX];
    if (strlen(dir) + sizeof NAME > sizeof path)
        return -ENAMETOOLONG;
    memcpy(mempcpy(path, dir, strlen(dir)), NAME, sizeof NAME);
    fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    unlink(path);
    return fd;
}
