/* The two clocks: one for intervals, one for dates. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t clock_read_ms(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static inline uint64_t monotonic_ms(void)
{
    return clock_read_ms(CLOCK_MONOTONIC);
}

static inline uint64_t epoch_ms(void)
{
    return clock_read_ms(CLOCK_REALTIME);
}

static inline struct timespec timespec_from_ms(uint64_t ms)
{
    return (struct timespec){(time_t)(ms / 1000), (long)(ms % 1000) * 1000000};
}

/* A handled signal ends the sleep early. */
static inline void sleep_ms(uint64_t ms)
{
    struct timespec length = timespec_from_ms(ms);
    nanosleep(&length, NULL);
}
