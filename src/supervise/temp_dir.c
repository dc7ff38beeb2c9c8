#include "supervise/temp_dir.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/freestanding.h"
#include "base/log.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* With less than this free, and less than half, one compile's files may well have filled it. */
#define NEARLY_FULL_BYTES (64 * MIB)

static const char *find_usual_dir(char *const *environment)
{
    static const char *const VARIABLES[] = {"TMPDIR", "TMP", "TEMP"}; /* in the compilers' order */
    const char *dir = NULL;
    for (size_t i = 0; i < COUNT_OF(VARIABLES) && !dir; i++)
        dir = environment_get(environment, VARIABLES[i]);
    return dir ? dir : P_tmpdir;
}

bool temp_dir_holds(const char *dir, const char *path)
{
    AUTO_FREE char *resolved = realpath(dir ? dir : find_usual_dir(environ), NULL);
    const char *rest = resolved ? string_after(path, resolved) : NULL;
    return rest && rest + 1 == text_basename(path);
}

bool temp_dir_is_nearly_full(char *const *environment)
{
    struct statvfs disk;
    return statvfs(find_usual_dir(environment), &disk) == 0 && disk.f_bavail < disk.f_blocks / 2 &&
           (uint64_t)disk.f_bavail * disk.f_frsize < NEARLY_FULL_BYTES;
}

char *temp_dir_make(char *const *environment)
{
    char *dir = text_format("%s/buildguard.XXXXXX", find_usual_dir(environment));
    /* The build's umask must not keep the job out of it. */
    if (mkdtemp(dir) && chmod(dir, 0700) == 0)
        return dir;
    log_failure("make", dir, errno);
    free(dir);
    return NULL;
}

void temp_dir_move_up(const char *dir)
{
    DIR *listing = dir ? opendir(dir) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        AUTO_FREE char *above = text_format("../%s", entry->d_name);
        /* Never over another file. This also leaves out "." and "..". */
        if (faccessat(dirfd(listing), above, F_OK, 0) != 0)
            renameat(dirfd(listing), entry->d_name, dirfd(listing), above);
    }
    closedir(listing);
}

void temp_dir_remove(const char *dir, bool with_content)
{
    if (dir && with_content)
        file_remove_tree(dir);
    else if (dir)
        rmdir(dir);
}
