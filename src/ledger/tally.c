#include "ledger/tally.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/sandbox.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

/* A build that is killed leaves its tally. Its process may be in another PID namespace, so only
 * age shows that it is over. */
#define ABANDONED_AFTER_S ((time_t)7 * 24 * 3600)

static void remove_abandoned(const char *own_path)
{
    AUTO_FREE char *parent = must(strndup(own_path, (size_t)(text_basename(own_path) - own_path)));
    DIR *dir = opendir(parent);
    if (!dir)
        return;
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (text_starts_with(entry->d_name, TALLY_PREFIX) &&
            fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtime < time(NULL) - ABANDONED_AFTER_S)
            unlinkat(dirfd(dir), entry->d_name, 0);
    closedir(dir);
}

bool tally_create(const char *path)
{
    if (!*path || !sandbox_allows_write(path))
        return false;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        if (errno != EEXIST)
            log_failure("count this job for the closing lines in", path, errno);
        return false;
    }
    fchmod(fd, 0600); /* whatever the build's umask is */
    remove_abandoned(path);
    return true;
}

struct tally *tally_open(const char *path)
{
    AUTO_CLOSE int fd =
        sandbox_allows_write(path) ? open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    /* Without its blocks, a write to the mapping on a full tmpfs would raise SIGBUS. */
    int error = file_may_grow(fd, sizeof(struct tally))
                    ? posix_fallocate(fd, 0, sizeof(struct tally))
                    : EFBIG;
    void *tally = error
                      ? MAP_FAILED
                      : mmap(NULL, sizeof(struct tally), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (tally != MAP_FAILED)
        return tally;
    log_failure("use the counts for the closing lines in", path, error ? error : errno);
    return NULL;
}

void tally_close(struct tally *tally)
{
    munmap(tally, sizeof *tally);
}
