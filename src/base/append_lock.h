/* NFS has no append: each client writes at what it takes for the end, so two machines that share a
 * home overwrite each other's lines. The shim includes this too, so it makes raw system calls. */
#pragma once

#include <errno.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

/* About 5 s in all, since the lock's holder may have been suspended. */
#define APPEND_LOCK_TRIES 100
#define APPEND_LOCK_NAP_STEP_NS 1000000L

/* Makes an append to fd safe from other machines, until fd is closed. If the lock cannot be had,
 * the caller writes all the same. */
static inline void append_lock(long fd)
{
    long file_system[32]; /* a struct statfs, which begins with the type */
    if (syscall(SYS_fstatfs, fd, file_system) != 0 || file_system[0] != NFS_SUPER_MAGIC)
        return;
    for (long tries = 1; tries <= APPEND_LOCK_TRIES; tries++) {
        if (syscall(SYS_flock, fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return;
        syscall(SYS_nanosleep, (long[]){0, tries * APPEND_LOCK_NAP_STEP_NS}, NULL);
    }
}
