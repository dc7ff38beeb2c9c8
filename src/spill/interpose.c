/* The C library's functions that this library replaces. Compilers' garbage collectors call them, as
 * do the allocators that rustc and mold bring along. glibc's malloc does not, and so jemalloc is
 * linked in to take its place. */
#undef _FILE_OFFSET_BITS /* it would turn mmap into mmap64 */

#include "base/libc.h"
#include "spill/heap.h"
#include "spill/system.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Those that leave the meaning of a private anonymous mapping as it is. */
#define HARMLESS_FLAGS (MAP_NORESERVE | MAP_POPULATE)

__attribute__((constructor)) static void begin(void)
{
    int saved_errno = errno;
    heap_init();
    errno = saved_errno;
}

__attribute__((destructor)) static void end(void)
{
    heap_verify();
}

/* Linkers and clang end this way, so as not to spend time on freeing their memory. */
void _exit(int status) // NOLINT(bugprone-reserved-identifier)
{
    heap_verify();
    system_exit(status);
}

void _Exit(int status) // NOLINT(bugprone-reserved-identifier)
{
    _exit(status);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

void *mmap(void *start, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    if ((flags & MAP_FIXED) && heap_contains(start, bytes))
        return heap_map_fixed(start, bytes, protection, flags, fd, offset);
    int saved_errno = errno;
    bool is_heap = protection == PROT_READ_WRITE && (flags & ~HARMLESS_FLAGS) == MAP_ORDINARY;
    /* gcc writes the address that it gets for a wish into a precompiled header. Allocators, whose
     * wishes are only about alignment, are known by MAP_NORESERVE. */
    is_heap &= !start || (flags & MAP_NORESERVE);
    void *spilled = is_heap ? heap_allocate(bytes) : NULL;
    errno = saved_errno;
    return spilled ? spilled : system_mmap(start, bytes, protection, flags, fd, offset);
}

void *mmap64(void *start, size_t bytes, int protection, int flags, int fd, off64_t offset)
{
    return mmap(start, bytes, protection, flags, fd, offset);
}

int munmap(void *start, size_t bytes)
{
    return heap_contains(start, bytes) ? heap_unmap(start, bytes) : system_munmap(start, bytes);
}

int mprotect(void *start, size_t bytes, int protection)
{
    return heap_contains(start, bytes) ? heap_protect(start, bytes, protection)
                                       : system_mprotect(start, bytes, protection);
}

int madvise(void *start, size_t bytes, int advice)
{
    if (!heap_contains(start, bytes))
        return system_madvise(start, bytes, advice);
    switch (advice) {
    case MADV_DONTNEED:
    case MADV_FREE: /* the pages may read as zeros afterwards, and need not be written out */
        return heap_discard(start, bytes);
    case MADV_NORMAL: /* these would bring read-ahead back, or share the pages with a child */
    case MADV_SEQUENTIAL:
    case MADV_HUGEPAGE:
    case MADV_DOFORK:
        return 0;
    default:
        return system_madvise(start, bytes, advice);
    }
}

/* The kernel would extend the mapping over another part of the file, or move it out of sight. */
static void *remap_by_copy(char *start, size_t old_bytes, size_t new_bytes, int flags)
{
    size_t page_mask = (size_t)getpagesize() - 1;
    old_bytes = (old_bytes + page_mask) & ~page_mask;
    new_bytes = (new_bytes + page_mask) & ~page_mask;
    if (!new_bytes || (flags & ~MREMAP_MAYMOVE) || (new_bytes > old_bytes && !flags)) {
        errno = new_bytes && !flags ? ENOMEM : EINVAL;
        return MAP_FAILED;
    }
    if (new_bytes <= old_bytes)
        return new_bytes == old_bytes || munmap(start + new_bytes, old_bytes - new_bytes) == 0
                   ? start
                   : MAP_FAILED;
    void *moved = mmap(NULL, new_bytes, PROT_READ_WRITE, MAP_ORDINARY, -1, 0);
    if (moved != MAP_FAILED) {
        memcpy(moved, start, old_bytes);
        munmap(start, old_bytes);
    }
    return moved;
}

void *mremap(void *start, size_t old_bytes, size_t new_bytes, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (heap_contains(start, old_bytes) && heap_has_spilled(start, old_bytes))
        return remap_by_copy(start, old_bytes, new_bytes, flags);
    if (heap_contains(target, new_bytes) && heap_unmap(target, new_bytes) != 0)
        return MAP_FAILED;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (void *)syscall(SYS_mremap, start, old_bytes, new_bytes, (long)flags, target);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
