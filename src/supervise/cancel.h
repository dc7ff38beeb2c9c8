/* Whether a job is no longer wanted: a signal has ended the build, or its build tool has died. */
#pragma once

#include "supervise/build_tool_watch.h"

struct interruption {
    struct lineage lineage;
    int signal; /* the one to end the job with; 0 until a check finds one */
};

/* A tenant_cancelled for a struct interruption. Once true, it stays true. */
bool interruption_check(void *interruption);
