#include "spill/heap_file.h"

#include "base/libc.h"
#include "base/scratch_file.h"
#include "spill/system.h"

#include <linux/fs.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Above the numbers that a program expects to get, or picks for dup2. */
#define MIN_FD 200

static struct {
    const char *dir;
    void *first_page;
    int fd;
    dev_t device;
    ino_t inode;
    pid_t owner;
    int lasting_error;
    atomic_bool is_first_page_mapped;
} file = {.fd = -1};

void heap_file_init(const char *dir, void *first_page)
{
    file.dir = dir;
    file.first_page = first_page;
}

/* The program may have closed our descriptor, and been given its number for a file of its own.
 * And a child that was made without fork's handlers must not touch its parent's file. */
static bool is_still_ours(void)
{
    struct stat status;
    return file.owner == getpid() && fstat(file.fd, &status) == 0 && status.st_dev == file.device &&
           status.st_ino == file.inode;
}

/* btrfs would otherwise need new blocks each time that a page is written again. */
static void forbid_copy_on_write(int fd)
{
    int flags;
    if (ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0)
        ioctl(fd, FS_IOC_SETFLAGS, &(int){flags | FS_NOCOW_FL});
}

static int make_file(void)
{
    int low_fd = scratch_file_open(file.dir);
    if (low_fd < 0)
        return low_fd;
    forbid_copy_on_write(low_fd);
    int fd = fcntl(low_fd, F_DUPFD_CLOEXEC, MIN_FD);
    struct stat status;
    bool is_ready =
        fd >= 0 && fstat(fd, &status) == 0 &&
        system_mmap(file.first_page, 1, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED;
    int error = errno;
    close(low_fd);
    if (!is_ready) {
        close(fd);
        return fd < 0 ? -EMFILE : -error;
    }
    file.fd = fd;
    file.owner = getpid();
    file.device = status.st_dev;
    file.inode = status.st_ino;
    file.is_first_page_mapped = true;
    return 0;
}

/* Not through the C library, where a thread could be cancelled while it holds the lock. */
static int change_blocks(int mode, off_t offset, size_t bytes)
{
    if (!is_still_ours())
        return -EBADF;
    return TEMP_FAILURE_RETRY(syscall(SYS_fallocate, (long)file.fd, (long)mode, offset, bytes))
               ? -errno
               : 0;
}

int heap_file_allocate(off_t offset, size_t bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)offset + bytes > limit.rlim_cur)
        return -EFBIG; /* the kernel would add SIGXFSZ */
    if (file.fd < 0 && !file.lasting_error)
        file.lasting_error = make_file();
    if (file.lasting_error)
        return file.lasting_error;
    int error = change_blocks(0, offset, bytes);
    if (error) /* it may have taken all that was left before it failed */
        heap_file_release(offset, bytes);
    return error;
}

int heap_file_release(off_t offset, size_t bytes)
{
    int error = change_blocks(FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes);
    if (error)
        file.lasting_error = error;
    return error;
}

int heap_file_map(void *start, size_t bytes, int protection, int sharing, off_t offset)
{
    if (!is_still_ours())
        return -EBADF;
    if (system_mmap(start, bytes, protection, sharing | MAP_FIXED, file.fd, offset) == MAP_FAILED)
        return -errno;
    /* Read-ahead doubled the time of a compile, and read 15 times as much. */
    system_madvise(start, bytes, MADV_RANDOM);
    /* A child that is made without fork's handlers must crash rather than share the heap. */
    return sharing == MAP_SHARED && system_madvise(start, bytes, MADV_DONTFORK) ? -errno : 0;
}

int heap_file_retire(void)
{
    if (file.fd < 0)
        return 0;
    int error = 0;
    if (is_still_ours()) {
        error = syscall(SYS_fdatasync, (long)file.fd) ? -errno : 0;
        syscall(SYS_close, (long)file.fd);
    }
    file.fd = -1;
    file.lasting_error = 0;
    return error;
}

/* Syncing any one page reports the errors of the whole file, and costs next to nothing. */
int heap_file_check(void)
{
    return file.is_first_page_mapped && syscall(SYS_msync, file.first_page, 1L, (long)MS_SYNC)
               ? -errno
               : 0;
}
