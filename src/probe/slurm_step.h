/* The Slurm step that this process runs in. Without its cgroup plugin, Slurm adds up the resident
 * sizes of a step's processes from time to time, and kills the step if they exceed its memory. */
#pragma once

#include <stdint.h>

/* The step's memory on this node, or UNKNOWN. It means nothing outside a Slurm job. */
uint64_t slurm_step_limit_bytes(void);

/* Slurm's sum, less what the gated jobs are known to hold; 0 if the step cannot be seen. A page
 * counts in every process that maps it, so this includes the compilers' own code. */
uint64_t slurm_step_outside_bytes(void);
