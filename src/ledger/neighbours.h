/* Neighbours: jobs under the same limit that use another ledger, because they run as another user
 * or in a sandbox with a /dev/shm of its own.
 *
 * They can share no file that they could write. But a read lock needs no write access and is seen
 * across namespaces, so each job holds one on the limit's directory, at an offset that says when it
 * arrived and which ledger it uses. */
#pragma once

#include "ledger/registration.h"

struct neighbour_lock {
    int fd; /* -1 if the lock could not be had */
    uint64_t offset;
};

struct neighbours {
    size_t older_count;
    size_t younger_count;
};

/* Makes the job known to its neighbours, until the lock is released or the process ends. */
struct neighbour_lock neighbour_lock_take(const struct registration *registration);
void neighbour_lock_release(struct neighbour_lock *lock);

struct neighbours neighbours_count(const struct neighbour_lock *lock);
