/* How long a build, with history, would take on one machine. Pure. */
#pragma once

#include "ctl/estimate/model.h"
#include "plan/settings.h"

struct prediction {
    uint64_t memory_bytes;
    uint64_t cpus;
    uint64_t wall_ms;
    size_t spilled_count;
    size_t unfit_count; /* of those: the ones that are too large even for that */
};

struct prediction prediction_make(const struct model *model, const struct reserve *reserve,
                                  uint64_t memory_bytes, uint64_t cpus);

/* The least memory in which no job is spilled. */
uint64_t prediction_least_bytes(const struct model *model, const struct reserve *reserve);
