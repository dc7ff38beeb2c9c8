/* The keys under which history knows a job. None depends on where the tree or the compiler lies,
 * since pip builds in a new directory every time. */
#pragma once

#include "tools/command.h"

/* Each key has this bit set, so that none is 0. */
#define JOB_KEY_NONZERO (UINT64_C(1) << 63)

struct job_keys {
    uint64_t compiler; /* its name, its size and the start of its content */
    uint64_t family;   /* and the options */
    uint64_t named;    /* and the inputs' names: it outlasts an edit */
    uint64_t exact;    /* and their content: it tells a/util.cpp from b/util.cpp */
};

struct job_keys job_keys_make(const char *compiler_path, const struct command *command);

/* Adds the size and the start of a file to a hash. */
uint64_t job_keys_sample(uint64_t seed, const char *path);
