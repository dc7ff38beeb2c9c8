/* The descendants of a process, followed over time. Those that leave its session are daemons, and
 * no longer part of it.
 *
 * Not every kernel lists a process's children, and reading all of /proc for each sample of each job
 * would cost the square of the job count. So only ids given out since the last look are examined.
 */
#pragma once

#include "probe/process.h"

#include <stddef.h>

struct tree_member {
    struct process process;
    uint64_t cpu_ns;
};

struct tree {
    pid_t root;
    pid_t session;
    bool tagged;
    struct tree_member *members; /* the root first, while it lives; no zombies */
    size_t member_count;
    uint64_t cpu_ns;     /* used by all members so far */
    uint64_t checked_to; /* ids up to here have been examined twice */
    uint64_t seen_to;    /* and up to here once */
};

/* Marks the calling process and all that it starts, so that a tree with this root can dismiss
 * strangers by one cheap system call. */
void tree_tag_self(void);

/* tagged says that the root calls tree_tag_self before it starts anything. */
void tree_init(struct tree *tree, pid_t root, bool tagged);

/* Reads the members again and looks for new ones. A thorough look goes through all of /proc. */
void tree_refresh(struct tree *tree, bool thorough);
void tree_free(struct tree *tree);
