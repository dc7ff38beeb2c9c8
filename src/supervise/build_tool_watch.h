/* Notices that the build tool which wanted a job has been killed outright, so that a queue of jobs
 * does not go on compiling for nobody.
 *
 * Only known build tools count, and only through shells that still wait for us. A compile that a
 * script put in the background is meant to outlive the script. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct lineage {
    pid_t parent;
    pid_t tool; /* 0 when there is none to watch */
    pid_t heir; /* the tool's child that leads to us; it may be us */
};

struct lineage lineage_find(void);
bool lineage_is_broken(const struct lineage *lineage);
