/* Where this process's cgroups are. libcgroup 2.0 cannot tell: its look-up fails on v2 and under
 * Docker's v1 mounts. */
#pragma once

#include "probe/kernel.h"

#include <stdbool.h>
#include <stddef.h>

/* One controller's hierarchy, as far as it is visible. */
struct cgroup {
    int version;         /* 1 or 2; 0 when the controller is not mounted */
    char *dir;           /* this process's cgroup, without the sysroot */
    size_t mount_length; /* how much of dir is the mount point, the highest visible ancestor */
    bool located;        /* false: the cgroup lies outside the mount, and dir is the mount point */
};

struct cgroups {
    struct cgroup memory;
    struct cgroup cpu;
    struct cgroup pids;
};

void cgroups_find(const struct kernel *kernel, struct cgroups *cgroups);
void cgroups_free(struct cgroups *cgroups);

/* Finds one controller in the texts of /proc/self/cgroup and /proc/self/mountinfo, either of
 * which may be NULL. The caller frees dir. */
struct cgroup cgroup_locate(const char *membership, const char *mountinfo, const char *controller);

/* Walks upwards: given NULL it returns the process's own directory, given its last result the
 * parent, and after the mount point NULL. The walk owns the string, so copy what you keep. */
char *cgroup_walk(const struct cgroup *cgroup, char *level);
