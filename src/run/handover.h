/* The environment that the caller asked for, told apart from what the shim added on the way. */
#pragma once

#include "base/text.h"
#include "shim/guard.h"

struct handover {
    struct guard guard;
    struct words environment;
};

/* Also takes the shim's additions out of this process's environment, and puts the BUILDGUARD_
 * settings that it carried in. from_shim says that the in-job marker is one of those additions. */
void handover_receive(struct handover *handover, bool from_shim);

char *const *handover_environment(const struct handover *handover);

/* Puts the rest of what was carried, such as HOME, in this process's environment. A command must
 * not be given that environment afterwards. */
void handover_adopt_surroundings(const struct handover *handover);

/* Replaces the variable that a NAME=VALUE entry names, or adds it. */
void handover_set(struct handover *handover, const char *entry);
void handover_unset(struct handover *handover, const char *name);

/* Fills an empty list with the same variables, but for the shim. They are marked as a job's, unless
 * the guard is hidden from this program. */
void handover_make_job_environment(const struct handover *handover, struct words *environment);
