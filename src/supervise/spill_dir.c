#include "supervise/spill_dir.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/scratch_file.h"
#include "base/size.h"
#include "base/text.h"

#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>

/* A quarter of the free space, but no more than this, is left to the rest of the build. */
#define SPARED_DIVISOR 4
#define MAX_SPARED_BYTES GIB
#define TRIAL_BYTES 4096

/* Only a file system with blocks of its own can say where a file lies. Its type would not tell,
 * since an overlay may have tmpfs beneath it. */
static bool has_blocks(int fd)
{
    return ioctl(fd, FS_IOC_FIEMAP, &(struct fiemap){.fm_length = TRIAL_BYTES}) == 0;
}

/* Returns NULL, or what is wrong with it. */
static const char *try_dir(const char *path, uint64_t *room_bytes)
{
    AUTO_CLOSE int fd = scratch_file_open(path);
    if (fd < 0)
        return strerror(-fd);
    if (!has_blocks(fd))
        return "it is not on a local disk";
    if (!file_may_grow(fd, TRIAL_BYTES))
        return strerror(EFBIG);
    struct statvfs space;
    if (fallocate(fd, 0, 0, TRIAL_BYTES) != 0 ||
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, TRIAL_BYTES) != 0 ||
        fstatvfs(fd, &space) != 0)
        return errno == EOPNOTSUPP ? "its file system cannot set space aside" : strerror(errno);
    uint64_t free_bytes = mul_u64(space.f_bavail, space.f_frsize);
    *room_bytes = free_bytes - min_u64(free_bytes / SPARED_DIVISOR, MAX_SPARED_BYTES);
    return NULL;
}

char *spill_dir_choose(struct spill_dir *dir, const char *given, const char *state_dir,
                       uint64_t wanted_bytes)
{
    const char *usual[] = {environment_get(environ, "TMPDIR"), "/var/tmp", "/tmp", state_dir, "."};
    const char **places = given ? &given : usual;
    size_t count = given ? 1 : COUNT_OF(usual);
    const char *fault = NULL;
    *dir = (struct spill_dir){0};
    for (size_t i = 0; i < count && !(dir->path && dir->room_bytes >= wanted_bytes); i++) {
        uint64_t room_bytes = 0;
        if (!places[i])
            continue;
        fault = try_dir(places[i], &room_bytes);
        if (fault) {
            log_line("cannot spill to %s: %s", places[i], fault);
        } else if (!dir->path || room_bytes > dir->room_bytes) {
            free(dir->path);
            *dir = (struct spill_dir){file_absolute(places[i]), room_bytes};
        }
    }
    if (dir->path)
        return NULL;
    return given ? text_format("%s cannot be used (%s)", given, fault)
                 : text_format("no writable directory on a local disk was found (name one with "
                               "--spill-dir)");
}
