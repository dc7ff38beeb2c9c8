/* What an attempt has done to files: whether a second run would undo it, and what may be removed.
 */
#pragma once

#include "probe/tree.h"
#include "tools/job.h"

#include <time.h>

/* All zero for anything but a regular file. */
struct file_version {
    dev_t device;
    ino_t inode;
    off_t size_bytes;
    struct timespec modified;
};

struct job_files {
    const struct job *job;
    /* A TMPDIR of the attempt's own, for the few commands that leave their temporary files behind
     * when they are asked to end. Whatever is in it is then certainly the attempt's. Or NULL. */
    char *temp_dir;
    struct file_version output;   /* before the attempt */
    struct file_version *watched; /* likewise, for each of the job's watched files */
};

void job_files_prepare(struct job_files *files, const struct job *job, char *const *environment);
void job_files_free(struct job_files *files);

/* The first of the job's watched files that is no longer what it was, for the caller to free; or
 * NULL. */
char *job_files_find_changed(const struct job_files *files);

/* Likewise, a file that a process of the tree has opened for appending. */
char *job_files_find_appended(const struct job_files *files, const struct tree *tree);

/* Whether the usual temporary directory has little room, even with a failed job's files gone. */
bool job_files_may_have_filled_disk(void);

/* Removes the attempt's own TMPDIR, unless a failure has left files there, as for a bug report.
 * What a success has left, such as clang's -ftime-trace, goes where it would have been. */
void job_files_finish(const struct job_files *files, bool has_succeeded);

/* For an attempt that was cut short: removes its own TMPDIR, unless a daemon still uses that, and
 * the output that a restartable job's command names, if this attempt has written it. */
void job_files_discard(const struct job_files *files, bool has_daemons);
