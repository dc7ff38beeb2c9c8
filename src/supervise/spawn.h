/* Starts the compiler for one attempt, with all that the keeper puts between it and its caller. */
#pragma once

#include "supervise/input.h"
#include "supervise/keeper.h"
#include "supervise/output.h"
#include "supervise/tokens.h"

struct job_streams {
    struct input input;
    struct output output;
    struct tokens tokens;
};

/* Returns the child, or a negative errno. */
pid_t spawn_job(const struct keeper *keeper, struct job_streams *streams);
