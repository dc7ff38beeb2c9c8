/* The life of a job, from the queue through its attempts to its end, whoever runs its processes. */
#pragma once

#include "supervise/backend.h"
#include "tools/job.h"

struct job_result {
    bool has_run;    /* false: the gate could not run it, and the caller lets it run unguarded */
    int wait_status; /* -1 if it could not be seen */
    char *diagnosis; /* a line about running out of memory, for the caller to show and free */
};

/* For a job that is not passed through. */
struct job_result lifecycle_run(const struct job *job, const struct settings *settings,
                                const struct backend *backend);

void lifecycle_log_pass(const struct job *job, const struct compiler_call *call);
