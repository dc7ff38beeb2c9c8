/* nvcc holds little memory itself. Its stages do, so each of them is a job of its own. */
#pragma once

#include "tools/command.h"
#include "tools/job.h"

/* nvcc.c: the driver's command line. */

/* Whether the program at path is a toolkit's driver. Another program of that name may do the work
 * itself, and stays one job. */
bool nvcc_has_stages(const char *path);

/* nvcc_threads.c: the option that lets it run stages side by side. */

/* The value of the option if *word is --threads in any of its forms, or else NULL. */
const char *nvcc_threads_value(char *const *word);

struct nvcc_threads nvcc_threads_read(const struct command *command, uint64_t architecture_count);

/* Edits argv, which is that of the nvcc at path, so that it compiles up to count architectures at
 * once. It never lowers a count, and leaves a count of 1 unless we caused that. Returns whether
 * argv has changed. */
bool nvcc_threads_raise(struct words *argv, const char *path, const struct nvcc_threads *given,
                        uint64_t count, bool is_one_ours);

/* Whether the text of any command, such as a shell's or make's, asks for one thread. */
bool nvcc_threads_is_one_in(char *const *command);

/* nvcc_stage.c: the programs that it starts, or that sccache or a JIT starts in its place. */

/* Whether the command preprocesses a source for cudafe++ or cicc. */
bool nvcc_stage_preprocesses(const struct command *command);

/* If the job is a stage, names and keys it by its source instead of by temporary files.
 * from_driver is the value of VARIABLE_NVCC, or NULL. */
void nvcc_stage_describe(struct job *job, const struct command *command, const char *from_driver);
