/* What a command shows of the memory that its job will need, before it has run. */
#pragma once

#include "tools/command.h"
#include "tools/table.h"

enum job_weight {
    WEIGHT_USUAL, /* C++, Rust, Fortran and links */
    WEIGHT_LIGHT, /* C, assembly and Go, which have no templates to expand */
    WEIGHT_HEAVY, /* code for a GPU */
};

struct job_hints {
    enum job_weight weight;
    uint64_t source_bytes;   /* of the file that is compiled; 0 for a link */
    uint32_t parallel_count; /* how many GPU architectures are compiled at once; at least 1 */
};

/* file is the job's source, or the output of a link. */
struct job_hints job_hints_make(const struct tool *tool, const struct command *command,
                                const char *file);
