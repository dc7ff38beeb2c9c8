/* What musl or glibc 2.17 lacks. The files of a release are built against those two. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                 \
    __extension__({                              \
        long result_;                            \
        do                                       \
            result_ = (long)(call);              \
        while (result_ == -1 && errno == EINTR); \
        result_;                                 \
    })
#endif

#ifndef W_EXITCODE
#define W_EXITCODE(status, signal) ((status) << 8 | (signal))
#endif

#ifndef MADV_FREE
#define MADV_FREE 8
#endif

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif

#ifndef MFD_CLOEXEC
#define MFD_CLOEXEC 1U
static inline int memfd_create(const char *name, unsigned flags)
{
    return (int)syscall(__NR_memfd_create, name, flags);
}
#endif

#if defined __GLIBC__ && __GLIBC__ == 2 && __GLIBC_MINOR__ < 26
static inline void *reallocarray(void *items, size_t count, size_t item_bytes)
{
    size_t bytes;
    if (!__builtin_mul_overflow(count, item_bytes, &bytes))
        return realloc(items, bytes);
    errno = ENOMEM;
    return NULL;
}
#endif
