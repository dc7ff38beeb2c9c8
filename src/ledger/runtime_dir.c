#include "ledger/runtime_dir.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/sandbox.h"
#include "plan/place.h"

#include <errno.h>
#include <sys/stat.h>

static const char *parent_dir(const struct settings *settings, int choice)
{
    if (settings->runtime_dir)
        return choice == 0 ? settings->runtime_dir : NULL;
    /* /dev/shm leads because it is the same for processes whose environments differ. */
    const char *parents[RUNTIME_DIR_CHOICES] = {
        "/dev/shm", environment_get(environ, "XDG_RUNTIME_DIR"), "/tmp", "/dev/shm"};
    return parents[choice];
}

/* Whoever planned the build made the directory in /dev/shm. If it is not there, this is a sandbox
 * with a /dev/shm of its own, which is then the last choice: other sandboxes may share the rest. */
static bool may_create(const struct settings *settings, int choice)
{
    if (settings->runtime_dir || (choice != 0 && choice != RUNTIME_DIR_CHOICES - 1))
        return true;
    return (choice == 0) == !place_has_plan(environ);
}

static int check_dir(const char *dir)
{
    struct stat status;
    if (!sandbox_allows_write(dir))
        return -EACCES;
    if (lstat(dir, &status) != 0)
        return -errno;
    if (!S_ISDIR(status.st_mode))
        return -ENOTDIR;
    return status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)) ? 0 : -EPERM;
}

static int make_dir(char *dir, bool with_parents)
{
    mode_t callers_umask = umask(022);
    if (with_parents)
        file_make_parents(dir, 0755);
    int error = mkdir(dir, 0700) == 0 || errno == EEXIST ? check_dir(dir) : -errno;
    umask(callers_umask);
    return error;
}

char *runtime_dir(const struct settings *settings, int choice, bool create)
{
    const char *parent = parent_dir(settings, choice);
    if (!parent) {
        errno = ENOENT;
        return NULL;
    }
    AUTO_FREE char *given = text_format("%s/buildguard-%u", parent, (unsigned)geteuid());
    char *dir = file_absolute(given);
    int error = check_dir(dir);
    if (error == -ENOENT && create && may_create(settings, choice) &&
        (settings->runtime_dir || !file_is_in_others_directory(dir)))
        error = make_dir(dir, settings->runtime_dir != NULL);
    if (!error)
        return dir;
    if (create)
        log_failure("use a private directory at", dir, -error);
    free(dir);
    errno = -error;
    return NULL;
}
