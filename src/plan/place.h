/* Whether the plan in an environment was made where it is now. srun and sbatch take an environment
 * to another machine, with other CPUs and memory, so the plan's record names its Slurm step. The
 * shim includes this too. */
#pragma once

#include "base/environment.h"
#include "base/freestanding.h"

/* A word of the record: this, the job's id, a dot, and the step's id if there is one. */
#define PLACE_MARK " @"

static inline bool place_has_plan(char *const *environment)
{
    const char *record = environment_get(environment, VARIABLE_PLANNED);
    const char *job = environment_get(environment, "SLURM_JOB_ID");
    const char *step = environment_get(environment, "SLURM_STEP_ID");
    if (!record || !job)
        return record != NULL;
    const char *parts[] = {PLACE_MARK, job, ".", step ? step : ""};
    const char *rest = string_find(record, PLACE_MARK);
    for (size_t i = 0; rest && i < sizeof parts / sizeof *parts; i++)
        rest = string_after(rest, parts[i]);
    return rest && (!*rest || *rest == ' ');
}
