#include "policy/thrashing.h"

#include "policy/tuning.h"

bool thrashing_add(struct thrashing *thrashing, uint64_t paging_ms, uint64_t working_ms)
{
    thrashing->paging_ms += paging_ms;
    thrashing->working_ms += working_ms;
    if (thrashing->working_ms >= THRASHING_MIN_WORK_MS)
        *thrashing = (struct thrashing){0};
    return thrashing->paging_ms >= THRASHING_MAX_PAGING_MS;
}
