#include "supervise/job_files.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "supervise/temp_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FDINFO_BYTES 4096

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
        .temp_dir = has_temp_dir ? temp_dir_make(environment) : NULL,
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
           temp_dir_holds(files->temp_dir, path);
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

void job_files_discard(const struct job_files *files, bool has_daemons)
{
    if (!has_daemons)
        temp_dir_remove(files->temp_dir, true);
    const struct job *job = files->job;
    if (!job || job->handling != HANDLING_RESTART || !read_version(job->output).inode ||
        !has_changed(job->output, &files->output))
        return;
    /* Where the output is a link, the compiler has written through it. */
    AUTO_FREE char *target = realpath(job->output, NULL);
    if (target && unlink(target) == 0)
        log_line("%s: removed %s, which the attempt had begun to write", job->file, target);
}
