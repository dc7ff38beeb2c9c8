#include "ledger/runtime_dir.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"

#include <sys/stat.h>

static const char *parent_dir(const struct settings *settings, int choice)
{
    if (settings->runtime_dir)
        return choice == 0 ? settings->runtime_dir : NULL;
    /* /dev/shm leads because it is the same for processes whose environments differ. */
    const char *parents[RUNTIME_DIR_CHOICES] = {
        "/dev/shm", environment_get(environ, "XDG_RUNTIME_DIR"), "/tmp"};
    return parents[choice];
}

char *runtime_dir(const struct settings *settings, int choice, bool create)
{
    const char *parent = parent_dir(settings, choice);
    if (!parent)
        return NULL;
    AUTO_FREE char *dir = text_format("%s/buildguard-%u", parent, (unsigned)geteuid());
    struct stat status;
    if (lstat(dir, &status) != 0) {
        if (!create)
            return NULL;
        if (settings->runtime_dir)
            file_make_parents(dir, 0755);
        mkdir(dir, 0700);
        if (lstat(dir, &status) != 0)
            return NULL;
    }
    bool is_private = status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
    return S_ISDIR(status.st_mode) && is_private ? file_absolute(dir) : NULL;
}
