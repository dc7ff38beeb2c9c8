/* Takes readings at a steady interval, for watch and metrics. */
#pragma once

#include "ctl/reading.h"
#include "ctl/request.h"
#include "probe/cpu_usage.h"

struct monitor {
    const struct request *request;
    struct machine machine;
    struct gpus gpus;
    struct cpu_meter meter;
    struct cpu_times times;
    uint64_t due_ms; /* when the last interval was meant to end */
    struct reading reading;
};

/* Begins the first interval, and takes a reading with no CPU use. monitor must not move after. */
void monitor_open(struct monitor *monitor, const struct request *request);

/* Sleeps to the end of the interval, and takes a new reading. */
void monitor_next(struct monitor *monitor);
void monitor_close(struct monitor *monitor);
