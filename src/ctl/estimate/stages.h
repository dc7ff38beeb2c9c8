/* Puts a build's jobs in the order of their commands, with nvcc's stages together. Pure. */
#pragma once

#include "ctl/builds/builds.h"
#include "policy/policy.h"

struct listed_job {
    const struct build_job *job;
    const struct build_job *first; /* to arrive, of its command's jobs */
    uint32_t branch;               /* as in struct replay_job */
};

/* JOB_FIRST_STAGE, JOB_LATER_STAGE or 0. */
uint32_t stages_policy_flag(const struct build_job *job);

/* One for each job, for the caller to free. */
struct listed_job *stages_list_jobs(const struct build *build);
