#include "supervise/output.h"

#include "base/cleanup.h"
#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <termios.h>

#define CHUNK_BYTES 4096

static const struct spool_stream UNUSED = {-1, -1, -1};

static int open_store(void)
{
    int fd = memfd_create("buildguard-output", MFD_CLOEXEC);
    if (fd < 0) /* old kernels and strict sandboxes */
        fd = open(P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0) /* a stage that opens /dev/stderr anew has an offset of its own */
        fcntl(fd, F_SETFL, O_APPEND);
    return file_above_stdio(fd);
}

static bool open_terminal(struct spool_stream *stream, int real_fd)
{
    char name[64];
    stream->master_fd = file_above_stdio(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
    if (stream->master_fd < 0 || unlockpt(stream->master_fd) != 0 ||
        ptsname_r(stream->master_fd, name, sizeof name) != 0)
        return false;
    stream->terminal_fd = file_above_stdio(open(name, O_RDWR | O_NOCTTY | O_CLOEXEC));
    struct termios modes;
    if (stream->terminal_fd < 0 || tcgetattr(stream->terminal_fd, &modes) != 0)
        return false;
    modes.c_oflag &= ~(tcflag_t)OPOST; /* the real terminal will add the carriage returns */
    tcsetattr(stream->terminal_fd, TCSANOW, &modes);
    struct winsize size;
    if (ioctl(real_fd, TIOCGWINSZ, &size) == 0)
        ioctl(stream->terminal_fd, TIOCSWINSZ, &size);
    return true;
}

static void close_stream(struct spool_stream *stream)
{
    cleanup_close(&stream->store_fd);
    cleanup_close(&stream->master_fd);
    cleanup_close(&stream->terminal_fd);
    *stream = UNUSED;
}

static void open_stream(struct spool_stream *stream, int real_fd)
{
    stream->store_fd = open_store();
    if (stream->store_fd < 0 || (isatty(real_fd) && !open_terminal(stream, real_fd)))
        close_stream(stream);
}

void spool_open(struct spool *spool, bool hold)
{
    *spool = (struct spool){.streams = {UNUSED, UNUSED}};
    struct stat out, err;
    bool has_out = hold && fstat(STDOUT_FILENO, &out) == 0;
    bool has_err = hold && fstat(STDERR_FILENO, &err) == 0;
    spool->merged = has_out && has_err && out.st_dev == err.st_dev && out.st_ino == err.st_ino;
    if (has_out)
        open_stream(&spool->streams[0], STDOUT_FILENO);
    if (has_err && !spool->merged)
        open_stream(&spool->streams[1], STDERR_FILENO);
}

void spool_redirect(const struct spool *spool)
{
    for (int i = 0; i < 2; i++) {
        const struct spool_stream *stream = &spool->streams[spool->merged ? 0 : i];
        if (stream->store_fd >= 0)
            dup2(stream->terminal_fd >= 0 ? stream->terminal_fd : stream->store_fd,
                 STDOUT_FILENO + i);
    }
}

void spool_collect(const struct spool *spool)
{
    char chunk[CHUNK_BYTES];
    for (int i = 0; i < 2; i++) {
        const struct spool_stream *stream = &spool->streams[i];
        ssize_t length;
        while (stream->master_fd >= 0 &&
               (length = read(stream->master_fd, chunk, sizeof chunk)) > 0)
            file_write_all(stream->store_fd, chunk, (size_t)length);
    }
}

static void replay(int store_fd, int real_fd)
{
    char chunk[CHUNK_BYTES];
    ssize_t length;
    for (off_t offset = 0; (length = pread(store_fd, chunk, sizeof chunk, offset)) > 0;
         offset += length)
        if (!file_write_all(real_fd, chunk, (size_t)length))
            return;
}

void spool_close(struct spool *spool, bool pass_on)
{
    for (int i = 0; i < 2; i++) {
        if (pass_on && spool->streams[i].store_fd >= 0)
            replay(spool->streams[i].store_fd, STDOUT_FILENO + i);
        close_stream(&spool->streams[i]);
    }
}
