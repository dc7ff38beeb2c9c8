#include "supervise/temp_dir.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

char *temp_dir_make(char *const *environment)
{
    static const char *const VARIABLES[] = {"TMPDIR", "TMP", "TEMP"}; /* in the compilers' order */
    const char *parent = NULL;
    for (size_t i = 0; i < COUNT_OF(VARIABLES) && !parent; i++)
        parent = environment_get(environment, VARIABLES[i]);
    char *dir = text_format("%s/buildguard.XXXXXX", parent ? parent : P_tmpdir);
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
