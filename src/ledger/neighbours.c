#include "ledger/neighbours.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* An offset is the arrival in milliseconds, followed by this many bits that stand for the ledger.
 */
#define LEDGER_BITS 22
#define LEDGER_MASK ((UINT64_C(1) << LEDGER_BITS) - 1)
/* Each look costs the kernel a walk over all the locks. */
#define MAX_LOOKS 256

static uint64_t ledger_tag(const struct ledger *ledger)
{
    struct stat status;
    uint64_t identity[2] = {0, (uint64_t)getpid()};
    if (ledger->fd >= 0 && fstat(ledger->fd, &status) == 0) {
        identity[0] = status.st_dev;
        identity[1] = status.st_ino;
    } else { /* a sandbox may give every job the same process id */
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        identity[0] = (uint64_t)now.tv_nsec;
    }
    return hash_bytes(0, identity, sizeof identity) & LEDGER_MASK;
}

struct neighbour_lock neighbour_lock_take(const struct registration *registration)
{
    const char *cgroup = memory_lowest(&registration->machine->memory)->dir;
    const char *dir = cgroup ? cgroup : "/sys/kernel";
    struct neighbour_lock lock = {
        .fd = file_above_stdio(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
        .offset = (registration->entry.job.arrived_ms << LEDGER_BITS & INT64_MAX >> 1) |
                  ledger_tag(&registration->ledger),
    };
    struct flock range = {.l_type = F_RDLCK, .l_start = (off_t)lock.offset, .l_len = 1};
    if (lock.fd < 0 || fcntl(lock.fd, F_SETLK, &range) != 0) {
        log_failure("lock", dir, errno);
        neighbour_lock_release(&lock);
    }
    return lock;
}

void neighbour_lock_release(struct neighbour_lock *lock)
{
    file_close(&lock->fd);
}

struct search {
    const struct neighbour_lock *own;
    struct neighbours found;
    int looks_left;
};

/* The kernel names any one lock in a range, so the search goes on at both sides of it. */
static void search_range(struct search *search, uint64_t first, uint64_t end)
{
    struct flock range = {
        .l_type = F_WRLCK, .l_start = (off_t)first, .l_len = (off_t)(end - first)};
    if (first >= end || search->looks_left-- <= 0 || fcntl(search->own->fd, F_GETLK, &range) != 0 ||
        range.l_type == F_UNLCK || range.l_len != 1)
        return;
    uint64_t offset = (uint64_t)range.l_start;
    if ((offset ^ search->own->offset) & LEDGER_MASK) {
        search->found.older_count += offset < search->own->offset;
        search->found.younger_count += offset > search->own->offset;
    }
    search_range(search, first, offset);
    search_range(search, offset + 1, end);
}

struct neighbours neighbours_count(const struct neighbour_lock *lock)
{
    struct search search = {.own = lock, .looks_left = MAX_LOOKS};
    if (lock->fd >= 0)
        search_range(&search, 0, INT64_MAX);
    return search.found;
}
