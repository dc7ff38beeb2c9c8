/* Macros of glibc that musl lacks. The static programs of a release are linked against musl. */
#pragma once

#include <errno.h>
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
