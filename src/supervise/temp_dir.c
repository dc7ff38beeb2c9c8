#include "supervise/temp_dir.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"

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

void temp_dir_remove(const char *dir, bool with_content)
{
    if (dir && with_content)
        file_remove_tree(dir);
    else if (dir)
        rmdir(dir);
}
