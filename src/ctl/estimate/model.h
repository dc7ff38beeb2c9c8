/* A recorded build, in the form in which it can be replayed on another machine. Pure. */
#pragma once

#include "ctl/builds/builds.h"
#include "replay/replay.h"

struct model {
    struct replay_job *jobs;
    size_t job_count;
    size_t command_count; /* nvcc is one, with a job for each stage */
    uint32_t cpus;
    uint32_t slots;
    uint64_t other_bytes; /* held by the build tool and other programs */
    uint64_t peak_bytes;  /* of the largest job */
    uint64_t outside_ms;  /* before the first job and after the last */

    /* What the journal does not say. */
    bool lacks_cpus;
    bool lacks_ends; /* some jobs were cut short, or still run */
};

/* The caller frees its jobs. */
void model_make(const struct build *build, struct model *model);

/* The build tool's -j on a machine with so many CPUs. */
uint32_t model_slots(const struct model *model, uint64_t cpus);

/* How many times as long a job takes when only room_bytes of it can be in memory. */
double model_spill_slowdown(uint64_t peak_bytes, uint64_t room_bytes);
