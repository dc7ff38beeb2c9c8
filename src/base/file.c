#include "base/file.h"

#include "base/cleanup.h"
#include "base/libc.h"
#include "base/number.h"
#include "base/sandbox.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

char *file_read(const char *path, size_t max_bytes, size_t *length)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    size_t capacity = 4096, used = 0;
    char *text = must(malloc(capacity));
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, text + used, capacity - used - 1));
        if (got == 0)
            break;
        if (got < 0 || used + (size_t)got > max_bytes) {
            free(text);
            return NULL;
        }
        used += (size_t)got;
        if (used + 1 == capacity)
            text = must(realloc(text, capacity *= 2));
    }
    text[used] = '\0';
    if (length)
        *length = used;
    return text;
}

char *file_map(const char *path, size_t *size_bytes)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    *size_bytes = fd < 0 ? 0 : (size_t)lseek(fd, 0, SEEK_END);
    char *content = mmap(NULL, *size_bytes, PROT_READ, MAP_PRIVATE, fd, 0);
    return content == MAP_FAILED ? NULL : content;
}

bool file_write_all(int fd, const void *data, size_t length)
{
    for (const char *at = data; length > 0;) {
        ssize_t written = write(fd, at, length);
        if (written >= 0) {
            at += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

void file_make_parents(char *path, mode_t mode)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(path, F_OK) != 0) /* a sandbox may count even a mkdir that could not succeed */
            mkdir(path, mode);
        *slash = '/';
    }
}

int file_open_in(const char *dir, const char *name, int flags)
{
    AUTO_FREE char *path = text_format("%s/%s", dir, name);
    if ((flags & O_ACCMODE) != O_RDONLY && !sandbox_allows_write(path)) {
        errno = EACCES;
        return -1;
    }
    /* A build's own umask could make files that no later build can use. */
    mode_t callers_umask = umask(077);
    int fd = open(path, flags | O_CLOEXEC, 0600);
    if (fd < 0 && errno == ENOENT && (flags & O_CREAT)) {
        file_make_parents(path, 0700);
        fd = open(path, flags | O_CLOEXEC, 0600);
    }
    umask(callers_umask);
    return file_above_stdio(fd);
}

int file_above_stdio(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

int file_open_pipe(int *read_fd, int *write_fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -errno;
    *read_fd = file_above_stdio(ends[0]);
    *write_fd = file_above_stdio(ends[1]);
    if (*read_fd >= 0 && *write_fd >= 0)
        return 0;
    file_close(read_fd);
    file_close(write_fd);
    return -EMFILE;
}

void file_close(int *fd)
{
    cleanup_close(fd);
    *fd = -1;
}

static void close_some(const int *kept_fds, size_t kept_count, bool keeps_close_on_exec)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        uint64_t fd = number_parse(entry->d_name);
        bool is_kept = fd == UNKNOWN || (int)fd == dirfd(listing) ||
                       (keeps_close_on_exec && fcntl((int)fd, F_GETFD) == FD_CLOEXEC);
        for (size_t i = 0; i < kept_count; i++)
            is_kept |= (int)fd == kept_fds[i];
        if (!is_kept)
            close((int)fd);
    }
    closedir(listing);
}

void file_close_all_but(const int *kept_fds, size_t kept_count)
{
    close_some(kept_fds, kept_count, false);
}

void file_close_inherited(void)
{
    close_some((int[]){STDERR_FILENO}, 1, true);
}

void file_drop_descriptors(int kept_fd, int other_kept_fd)
{
    int null_fd = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (dup2(null_fd, fd) < 0)
            close(fd);
    const int kept_fds[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, kept_fd, other_kept_fd};
    file_close_all_but(kept_fds, COUNT_OF(kept_fds));
}

bool file_may_grow(int fd, size_t added_bytes)
{
    struct rlimit limit;
    struct stat status;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
           (fstat(fd, &status) == 0 && (rlim_t)status.st_size + added_bytes <= limit.rlim_cur);
}

bool file_is_locked(int fd, off_t start, off_t length)
{
    struct flock lock = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return fcntl(fd, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

char *file_absolute(const char *path)
{
    AUTO_FREE char *cwd = path[0] == '/' ? NULL : getcwd(NULL, 0);
    return cwd ? text_format("%s/%s", cwd, path) : must(strdup(path));
}

bool file_is_script(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char magic[2];
    return fd >= 0 && read(fd, magic, sizeof magic) == sizeof magic &&
           memcmp(magic, "#!", sizeof magic) == 0;
}

bool file_is_in_others_directory(const char *path)
{
    AUTO_FREE char *dir = file_absolute(path);
    struct stat status;
    while (stat(dir, &status) != 0) {
        char *slash = strrchr(dir, '/');
        if (errno == EACCES || !slash || !dir[1])
            return true;
        slash[slash == dir] = '\0';
    }
    return status.st_uid != geteuid() &&
           (geteuid() == 0 ? !(status.st_mode & S_IWOTH) : access(dir, W_OK) != 0);
}

bool file_is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *file_find_program(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? must(strdup(name)) : NULL;
    const char *dirs = getenv("PATH");
    for (const char *dir = dirs ? dirs : "/bin:/usr/bin";; dir++) {
        int length = (int)strcspn(dir, ":");
        char *path = text_format("%.*s/%s", length ? length : 1, length ? dir : ".", name);
        if (is_program(path))
            return path;
        free(path);
        dir += length;
        if (!*dir)
            return NULL;
    }
}
