/* Default sizes of thread pools, shared by --pools and `buildguardctl threads`. */
#pragma once

#include "base/number.h"

#define POOL_VARIABLE "TOKENIZER_THREAD_POOL_SIZE"
#define POOL_THREADS_PER_CPU 2
#define POOL_MAX_THREADS 32

static inline uint64_t pool_size(uint64_t cpus, uint64_t threads_per_cpu, uint64_t max_threads)
{
    return min_u64(mul_u64(cpus, threads_per_cpu), max_threads);
}
