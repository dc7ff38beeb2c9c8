/* What a command shows of the memory that its job will need, before it has run. */
#pragma once

#include "tools/command.h"
#include "tools/table.h"

enum job_weight {
    WEIGHT_USUAL, /* C++, Rust, Fortran and links */
    WEIGHT_LIGHT, /* C, assembly and Go, which have no templates to expand */
    WEIGHT_HEAVY, /* code for a GPU */
};

enum job_stage {
    STAGE_NONE,
    STAGE_FIRST, /* it begins the work on one of nvcc's sources */
    STAGE_LATER,
};

struct job_hints {
    enum job_weight weight;
    uint64_t source_bytes;   /* of the file that is compiled; 0 for a link */
    uint32_t parallel_count; /* how many GPU architectures are compiled at once; at least 1 */
    enum job_stage stage;
    uint32_t architecture_count; /* for a stage: those of its source, or 1 if that is not known */
};

/* file is the job's source, or the output of a link. */
struct job_hints job_hints_make(const struct tool *tool, const struct command *command,
                                const char *file);

/* For a stage of nvcc. source is the file whose size says most about it. */
void job_hints_adapt_to_stage(struct job_hints *hints, const struct command *command,
                              const char *source);
