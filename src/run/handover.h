/* The environment that a program is to see, told apart from what buildguard tells itself. That
 * stays in this process's own environment, from which the guard takes it on unseen. */
#pragma once

#include "base/text.h"
#include "shim/guard.h"

struct handover {
    struct guard guard;
    struct words environment;
};

/* Also unpacks a parcel's BUILDGUARD_ variables into this process's environment, and marks that if
 * it is part of a job. from_shim says that a marker which is there already is the shim's. */
void handover_receive(struct handover *handover, bool from_shim);

char *const *handover_environment(const struct handover *handover);

/* Puts the rest of what was carried, such as HOME, in this process's environment. A command must
 * not be given that environment afterwards. */
void handover_adopt_surroundings(const struct handover *handover);

/* Sets NAME=VALUE in this process, and for the program too unless it is one of our own. */
void handover_set(struct handover *handover, const char *entry);
void handover_unset(struct handover *handover, const char *name);

/* Fills an empty list with a job's variables. */
void handover_make_job_environment(const struct handover *handover, struct words *environment);
