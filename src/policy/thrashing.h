/* Whether a spilled job spends so much of its time on paging that it should be given up. Time in
 * which it is stopped, or waits for a CPU, does not count either way. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* It starts zeroed. */
struct thrashing {
    uint64_t paging_ms;
    uint64_t working_ms;
};

/* Adds the time that the job has spent in the kernel or waiting for the disk, and in its own code.
 */
bool thrashing_add(struct thrashing *thrashing, uint64_t paging_ms, uint64_t working_ms);
