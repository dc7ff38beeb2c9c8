/* An amount over time, such as the jobs' memory, kept as the moments at which it changes. Pure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct change {
    uint64_t time_ms;
    int64_t amount;
};

/* Sorts them by time, with a fall before a rise, and returns the most that they ever add up to. */
uint64_t changes_sort(struct change *changes, size_t count);
