/* Joins the limits that the kernel shows with those that the user or Slurm states. */
#pragma once

#include "plan/settings.h"
#include "probe/machine.h"

/* The lower of --memory and, where no cgroup enforces it, Slurm's allocation. The kernel shows no
 * usage for it, so its headroom is its limit. Its source is NONE when neither is given. */
struct memory_bound limit_stated(const struct machine *machine, const struct settings *settings,
                                 char *const *environment);

/* Jobs share a stated limit only if they agree on this too: each Slurm job has its own, and so
 * has a step that was given only a part of it. */
uint64_t limit_stated_key(char *const *environment);

/* The bound with the least headroom, stated ones included. It borrows dir from machine. */
struct memory_bound limit_binding(const struct machine *machine, const struct settings *settings,
                                  char *const *environment);

/* The cgroup that --confine would make, for a plan that is made outside it. */
struct memory_bound limit_confined(const struct settings *settings);

/* --cpus, or else what the machine and Slurm allow. */
uint64_t limit_cpus(const struct machine *machine, const struct settings *settings,
                    char *const *environment);
