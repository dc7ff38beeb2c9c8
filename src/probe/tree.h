/* The descendants of a process, followed over time. Those that leave its session are daemons, and
 * no longer part of it.
 *
 * New members are found on the kernel's lists of children. Where it has none, reading all of /proc
 * for each sample of each job would cost the square of the job count, so only the ids that were
 * given out since the last look are examined. */
#pragma once

#include "probe/process.h"

#include <stddef.h>

struct tree_member {
    struct process process; /* held_bytes leaves out inherited_bytes */
    uint64_t cpu_ns;
    uint64_t inherited_bytes; /* shared with its parent since a fork or vfork, and counted there */
};

struct tree {
    pid_t root;
    pid_t session;
    bool has_all_sessions; /* the owner may set it, to keep those that leave the session */
    bool has_child_lists;
    struct tree_member *members; /* the root first, while it lives; no zombies */
    size_t member_count;
    uint64_t cpu_ns;     /* used by all members so far */
    uint64_t checked_to; /* ids up to here have been examined twice */
    uint64_t seen_to;    /* and up to here once */
};

void tree_init(struct tree *tree, pid_t root);

/* Reads the members again and looks for new ones. A thorough look goes through all of /proc. */
void tree_refresh(struct tree *tree, bool thorough);
void tree_free(struct tree *tree);
