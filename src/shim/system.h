/* What the shim's code may use of the system. The shim is linked against no C library, so that it
 * loads under glibc and musl alike. It imports only names that no program may use for itself;
 * host.c finds the rest, such as syscall, in the C library. It makes raw system calls because a
 * sanitizer's wrappers may not be ready yet, and another preload may falsify what they report. */
#pragma once

#include "base/append_lock.h"
#include "base/freestanding.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef BUILDING_SHIM
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): both libraries' name
extern char **__environ;
#define environ __environ
#pragma weak __environ
#pragma weak __errno_location
#pragma weak dl_iterate_phdr
#endif

#ifdef SYS_mmap2
#define SYS_MAP SYS_mmap2
#define SYS_STAT SYS_fstatat64
#else
#define SYS_MAP SYS_mmap
#define SYS_STAT SYS_newfstatat
#endif

/* Zeroed memory, of which only the pages that are touched cost anything; NULL on failure. */
static inline void *system_map(size_t bytes)
{
    void *memory = (void *)syscall(SYS_MAP, NULL, bytes, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1L, 0L);
    return memory == MAP_FAILED ? NULL : memory;
}

static inline void system_unmap(void *memory, size_t bytes)
{
    syscall(SYS_munmap, memory, bytes);
}

static inline long system_open(const char *path)
{
    return syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static inline bool system_may(const char *path, int access_mode)
{
    return syscall(SYS_faccessat, AT_FDCWD, path, access_mode) == 0;
}

static inline bool system_stat(const char *path, struct stat *status)
{
    return syscall(SYS_STAT, AT_FDCWD, path, status, 0) == 0;
}

/* Reads until the end of the file or of the buffer, and closes fd, which may be negative. Returns
 * the number of bytes, or 0 on failure. */
static inline size_t system_drain(long fd, char *buffer, size_t capacity)
{
    size_t length = 0;
    long got = -1;
    while (fd >= 0 && (got = syscall(SYS_read, fd, buffer + length, capacity - length)) > 0)
        length += (size_t)got;
    if (fd >= 0)
        syscall(SYS_close, fd);
    return got < 0 ? 0 : length;
}

/* Adds to a file that exists, unless that would pass `ulimit -f` and end the host with SIGXFSZ. In
 * a shared folder, someone else may have put a link in the file's place. */
static inline void system_append(const char *path, const char *text, size_t length)
{
    long fd = syscall(SYS_openat, AT_FDCWD, path,
                      O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return;
    append_lock(fd);
    uint64_t limits[2] = {0, 0};
    struct stat status;
    if (syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, limits) == 0 &&
        syscall(SYS_STAT, fd, "", &status, AT_EMPTY_PATH) == 0 && status.st_nlink == 1 &&
        (uint64_t)status.st_size + length <= limits[0])
        syscall(SYS_write, fd, text, length);
    syscall(SYS_close, fd);
}
