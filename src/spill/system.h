/* The kernel's own calls, under names that this library does not replace. */
#pragma once

#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert(sizeof(void *) == 8, "a heap needs a 64-bit address space");

#define PROT_READ_WRITE (PROT_READ | PROT_WRITE)
#define MAP_ORDINARY (MAP_PRIVATE | MAP_ANONYMOUS)

static inline void *system_mmap(void *start, size_t bytes, int protection, int flags, int fd,
                                off_t offset)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (void *)syscall(SYS_mmap, start, bytes, (long)protection, (long)flags, (long)fd, offset);
}

static inline int system_munmap(void *start, size_t bytes)
{
    return (int)syscall(SYS_munmap, start, bytes);
}

static inline int system_madvise(void *start, size_t bytes, int advice)
{
    return (int)syscall(SYS_madvise, start, bytes, (long)advice);
}

static inline int system_mprotect(void *start, size_t bytes, int protection)
{
    return (int)syscall(SYS_mprotect, start, bytes, (long)protection);
}

static inline _Noreturn void system_exit(int status)
{
    for (;;)
        syscall(SYS_exit_group, (long)status);
}
