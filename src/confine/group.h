/* The cgroup that --confine makes beneath the caller's own. This is the only user of libcgroup,
 * whose `struct cgroup` is not the probe's, so the two headers must never meet. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct group {
    int version;
    char *parent_dir;
    char *dir;
    const char *name; /* the end of dir, from the mount point on: libcgroup's name for it */
    char *side_dir;   /* where we stay while a v2 parent may hold no process, or NULL */
};

/* These return NULL, or the reason for their failure for the caller to free. */
char *group_create(struct group *group, int version, const char *parent_dir, uint64_t limit_bytes);
char *group_enter(const struct group *group);

/* Whether a process is left in it, or in a cgroup below. */
bool group_is_populated(const struct group *group);

uint64_t group_oom_kills(const struct group *group);

/* Removes it, and leaves the parent as it was found. */
void group_remove(const struct group *group);
