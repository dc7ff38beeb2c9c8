#include "supervise/job_files.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/freestanding.h"
#include "base/log.h"
#include "base/number.h"
#include "base/size.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define MAX_FDINFO_BYTES 4096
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

/* Whether a path without links leads to a file in dir or, if that is NULL, in the usual one. */
static bool is_in_temp_dir(const char *dir, const char *path)
{
    AUTO_FREE char *resolved = realpath(dir ? dir : find_usual_dir(environ), NULL);
    const char *rest = resolved ? string_after(path, resolved) : NULL;
    return rest && rest + 1 == text_basename(path);
}

bool job_files_may_have_filled_disk(void)
{
    struct statvfs disk;
    return statvfs(find_usual_dir(environ), &disk) == 0 && disk.f_bavail < disk.f_blocks / 2 &&
           (uint64_t)disk.f_bavail * disk.f_frsize < NEARLY_FULL_BYTES;
}

/* Inside the one that the job would use. NULL on failure. */
static char *make_temp_dir(char *const *environment)
{
    char *dir = text_format("%s/buildguard.XXXXXX", find_usual_dir(environment));
    /* The build's umask must not keep the job out of it. */
    if (mkdtemp(dir) && chmod(dir, 0700) == 0)
        return dir;
    log_failure("make", dir, errno);
    free(dir);
    return NULL;
}

static void move_files_up(const char *dir)
{
    DIR *listing = opendir(dir);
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

static struct file_version read_version(const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (struct file_version){0};
    return (struct file_version){status.st_dev, status.st_ino, status.st_size, status.st_mtim};
}

static bool is_same_file(const struct file_version *a, const struct file_version *b)
{
    return a->device == b->device && a->inode == b->inode;
}

static bool has_changed(const char *path, const struct file_version *before)
{
    struct file_version now = read_version(path);
    return !is_same_file(&now, before) || now.size_bytes != before->size_bytes ||
           now.modified.tv_sec != before->modified.tv_sec ||
           now.modified.tv_nsec != before->modified.tv_nsec;
}

void job_files_prepare(struct job_files *files, const struct job *job, char *const *environment)
{
    bool has_temp_dir = job->handling == HANDLING_RESTART && job->leaves_temporaries;
    *files = (struct job_files){
        .job = job,
        .temp_dir = has_temp_dir ? make_temp_dir(environment) : NULL,
        .output = read_version(job->output),
        .watched = must(calloc(job->watched_files.count + 1, sizeof *files->watched)),
    };
    for (size_t i = 0; i < job->watched_files.count; i++)
        files->watched[i] = read_version(job->watched_files.items[i]);
}

void job_files_free(struct job_files *files)
{
    free(files->temp_dir);
    free(files->watched);
    *files = (struct job_files){0};
}

char *job_files_find_changed(const struct job_files *files)
{
    const struct words *paths = &files->job->watched_files;
    for (size_t i = 0; i < paths->count; i++)
        if (has_changed(paths->items[i], &files->watched[i]))
            return must(strdup(paths->items[i]));
    return NULL;
}

/* A build's log, for one, is open in every process of the build, and in us under the same number.
 */
static bool is_inherited(const char *fd_name, const struct file_version *file)
{
    AUTO_FREE char *own_link = text_format("/proc/self/fd/%s", fd_name);
    struct file_version own = read_version(own_link);
    return is_same_file(&own, file);
}

/* gcc sends the output of its LTO workers' make to a temporary file, and make switches that to
 * appending. A file that the attempt has made under a random name is not what a second run sees. */
static bool is_gcc_temporary(const struct job_files *files, const char *path)
{
    const char *name = text_basename(path);
    return text_starts_with(name, "cc") && strcspn(name, ".") == strlen("ccXXXXXX") &&
           is_in_temp_dir(files->temp_dir, path);
}

static char *find_if_appended(const struct job_files *files, pid_t pid, const char *fd_name)
{
    AUTO_FREE char *info_path = text_format("/proc/%d/fdinfo/%s", pid, fd_name);
    AUTO_FREE char *info = file_read(info_path, MAX_FDINFO_BYTES, NULL);
    const char *flags = info ? strstr(info, "flags:") : NULL;
    if (!flags || !(strtoul(flags + strlen("flags:"), NULL, 8) & O_APPEND))
        return NULL;
    AUTO_FREE char *link = text_format("/proc/%d/fd/%s", pid, fd_name);
    struct file_version file = read_version(link), output = read_version(files->job->output);
    bool is_new_output = !files->output.inode && is_same_file(&file, &output);
    if (!file.inode || is_new_output || is_inherited(fd_name, &file))
        return NULL;
    AUTO_FREE char *path = realpath(link, NULL); /* NULL for a file that has no name any more */
    return path && !is_gcc_temporary(files, path) ? must(strdup(path)) : NULL;
}

char *job_files_find_appended(const struct job_files *files, const struct tree *tree)
{
    char *found = NULL;
    for (size_t i = 0; i < tree->member_count && !found; i++) {
        pid_t pid = tree->members[i].process.pid;
        AUTO_FREE char *dir = text_format("/proc/%d/fdinfo", pid);
        DIR *listing = pid == tree->root ? NULL : opendir(dir);
        if (!listing)
            continue;
        for (const struct dirent *entry; !found && (entry = readdir(listing));)
            found = entry->d_name[0] == '.' ? NULL : find_if_appended(files, pid, entry->d_name);
        closedir(listing);
    }
    return found;
}

void job_files_finish(const struct job_files *files, bool has_succeeded)
{
    if (!files->temp_dir)
        return;
    if (has_succeeded)
        move_files_up(files->temp_dir);
    rmdir(files->temp_dir);
}

void job_files_discard(const struct job_files *files, bool has_daemons)
{
    if (files->temp_dir && !has_daemons)
        file_remove_tree(files->temp_dir);
    const struct job *job = files->job;
    if (!job || job->handling != HANDLING_RESTART || !read_version(job->output).inode ||
        !has_changed(job->output, &files->output))
        return;
    /* Where the output is a link, the compiler has written through it. */
    AUTO_FREE char *target = realpath(job->output, NULL);
    if (target && unlink(target) == 0)
        log_line("%s: removed %s, which the attempt had begun to write", job->file, target);
}
