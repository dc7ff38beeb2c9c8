/* Decides what the gate may do with a compiler's command. A restart must never change the result.
 */
#pragma once

#include "tools/job_keys.h"

/* A compiler as someone asked for it to be run. The job gets exactly these. */
struct compiler_call {
    const char *path;
    char *const *argv;
    char *const *environment;
    const struct tool *tool;
};

enum job_handling {
    HANDLING_PASS,    /* not a job: exec it at once */
    HANDLING_ADMIT,   /* it waits for room, but then runs once, to its end */
    HANDLING_RESTART, /* it may also be killed and run again */
};

struct job {
    enum job_handling handling;
    bool is_nvcc;
    bool has_nvcc_threads;
    bool is_cache;
    char *compiler; /* its name */
    char *file;     /* the source, or the output of a link */
    struct words outputs;
    struct job_keys keys; /* not set for HANDLING_PASS */
};

/* Relative paths are taken from the working directory. */
void job_classify(struct job *job, const struct compiler_call *call);
void job_free(struct job *job);

/* For programs whose name leaves it open: whether the arguments are those of a compiler. */
bool job_looks_like_compile(char *const *argv);
