/* A word in shared memory on which a process sleeps until another, or a signal handler, rings. */
#pragma once

#include "base/clock.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline void doorbell_ring(_Atomic uint32_t *doorbell)
{
    ++*doorbell;
    syscall(SYS_futex, doorbell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/* Returns at once if it has been rung since its value was `heard`. */
static inline void doorbell_wait(_Atomic uint32_t *doorbell, uint32_t heard, uint64_t timeout_ms)
{
    struct timespec timeout = timespec_from_ms(timeout_ms);
    syscall(SYS_futex, doorbell, FUTEX_WAIT, heard, &timeout, NULL, 0);
}
