/* Takes readings at a steady interval, for watch and metrics. */
#pragma once

#include "ctl/live/reading.h"
#include "ctl/request.h"
#include "probe/cpu_usage.h"

enum job_scope {
    JOBS_UNDER_ANY_LIMIT,
    JOBS_UNDER_OWN_LIMIT, /* so that workers that share /dev/shm do not count each other's */
};

struct monitor {
    const struct request *request;
    enum job_scope scope;
    struct machine machine;
    struct gpus gpus;
    struct cpu_meter meter;
    struct cpu_times times;
    uint64_t due_ms; /* when the last interval was meant to end */
    struct reading reading;
};

/* Begins the first interval, and takes a reading with no CPU use. monitor must not move after. */
void monitor_open(struct monitor *monitor, const struct request *request, enum job_scope scope);

/* Sleeps to the end of the interval, and takes a new reading. */
void monitor_next(struct monitor *monitor);
void monitor_close(struct monitor *monitor);
