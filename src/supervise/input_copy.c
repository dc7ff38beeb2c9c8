#include "supervise/input_copy.h"

#include "base/cleanup.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A compiler that refuses its options reads nothing, and its caller may be waiting for that. */
#define SOURCE_PAUSE_MS 1000

static bool await_data(int timeout_ms)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, timeout_ms) > 0;
}

bool input_copy_save_more(struct saved_input *saved)
{
    ssize_t length =
        read(STDIN_FILENO, saved->bytes + saved->length, sizeof saved->bytes - saved->length);
    saved->length += length > 0 ? (size_t)length : 0;
    return length > 0 || (length < 0 && (errno == EAGAIN || errno == EINTR));
}

static struct saved_input *save_source(void)
{
    struct saved_input *saved = mmap(NULL, sizeof *saved, PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (saved == MAP_FAILED)
        return NULL;
    while (saved->length < sizeof saved->bytes && await_data(SOURCE_PAUSE_MS) &&
           input_copy_save_more(saved))
        continue;
    return saved;
}

/* A figure that rises as a file or a terminal is read. */
static int64_t read_position(void)
{
    int typed_bytes;
    if (isatty(STDIN_FILENO) && ioctl(STDIN_FILENO, FIONREAD, &typed_bytes) == 0)
        return -typed_bytes;
    return lseek(STDIN_FILENO, 0, SEEK_CUR);
}

static void open_anew(struct input_copy *copy)
{
    copy->position = read_position();
    AUTO_CLOSE int own_fd = open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (own_fd >= 0 && lseek(own_fd, copy->position, SEEK_SET) == copy->position)
        copy->real_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy->real_fd >= 0)
        dup2(own_fd, STDIN_FILENO);
}

void input_copy_open(struct input_copy *copy, bool is_restartable, bool has_source)
{
    *copy = (struct input_copy){.real_fd = -1};
    struct stat status;
    if (!is_restartable || fstat(STDIN_FILENO, &status) != 0)
        return;
    if (S_ISREG(status.st_mode) && (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
        open_anew(copy);
    else if (has_source && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        copy->saved = save_source();
}

void input_copy_rewind(struct input_copy *copy)
{
    if (copy->real_fd >= 0)
        lseek(STDIN_FILENO, copy->position, SEEK_SET);
    else
        copy->position = read_position();
}

bool input_copy_is_used_up(const struct input_copy *copy)
{
    return copy->real_fd < 0 && read_position() > copy->position;
}

/* A pipe would need a process to fill it, and there may be none to spare. */
static void put_source_in_file(struct saved_input *saved)
{
    AUTO_CLOSE int fd = memfd_create("stdin", MFD_CLOEXEC);
    do
        file_write_all(fd, saved->bytes, atomic_exchange(&saved->length, 0));
    while (await_data(-1) && input_copy_save_more(saved));
    if (lseek(fd, 0, SEEK_SET) == 0)
        dup2(fd, STDIN_FILENO);
    else /* to fail is better than to compile an empty source */
        close(STDIN_FILENO);
}

void input_copy_close(struct input_copy *copy, bool has_run)
{
    if (copy->real_fd >= 0) {
        if (has_run)
            lseek(copy->real_fd, read_position() - copy->position, SEEK_CUR);
        dup2(copy->real_fd, STDIN_FILENO);
        file_close(&copy->real_fd);
    }
    if (copy->saved && copy->saved->length && !has_run)
        put_source_in_file(copy->saved);
    if (copy->saved)
        munmap(copy->saved, sizeof *copy->saved);
    copy->saved = NULL;
}
