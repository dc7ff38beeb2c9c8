#include "ctl/builds/changes.h"

#include <stdlib.h>

static int by_time(const void *a, const void *b)
{
    const struct change *first = a, *second = b;
    if (first->time_ms != second->time_ms)
        return first->time_ms < second->time_ms ? -1 : 1;
    return (first->amount > second->amount) - (first->amount < second->amount);
}

uint64_t changes_sort(struct change *changes, size_t count)
{
    qsort(changes, count, sizeof *changes, by_time);
    int64_t sum = 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        sum += changes[i].amount;
        most = sum > most ? sum : most;
    }
    return (uint64_t)most;
}
