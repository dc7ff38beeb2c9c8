#include "supervise/output.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <termios.h>

#define CHUNK_BYTES (16 * KIB)
/* A file with less room than this may well fill up while the job prints to it. */
#define MIN_FILE_ROOM_BYTES (16 * MIB)
/* More than a pipe holds, yet an end to draining one that a daemon keeps full. */
#define MAX_DRAINED_CHUNKS 128

static bool is_null_device(const struct stat *status)
{
    return S_ISCHR(status->st_mode) && status->st_rdev == makedev(1, 3);
}

static bool has_room(int fd)
{
    struct statvfs disk;
    return file_may_grow(fd, MIN_FILE_ROOM_BYTES) &&
           (fstatvfs(fd, &disk) != 0 || !disk.f_blocks ||
            (uint64_t)disk.f_bavail * disk.f_frsize >= MIN_FILE_ROOM_BYTES);
}

static const char *find_obstacle(int fd)
{
    struct stat status;
    struct pollfd event = {.fd = fd};
    if (fstat(fd, &status) != 0 || is_null_device(&status))
        return NULL;
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return "its stdout or stderr is not open for writing";
    if (S_ISREG(status.st_mode))
        return has_room(fd) ? NULL : "its stdout or stderr is a file that has little room to grow";
    if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode) && !isatty(fd))
        return "its stdout or stderr is a device";
    return poll(&event, 1, 0) > 0 ? "nobody reads its stdout or stderr any more" : NULL;
}

const char *output_find_obstacle(void)
{
    const char *obstacle = find_obstacle(STDOUT_FILENO);
    return obstacle ? obstacle : find_obstacle(STDERR_FILENO);
}

static int open_terminal(struct output_channel *channel)
{
    char name[64];
    channel->read_fd = file_above_stdio(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
    if (channel->read_fd < 0 || unlockpt(channel->read_fd) != 0 ||
        ptsname_r(channel->read_fd, name, sizeof name) != 0)
        return -errno;
    channel->write_fd = file_above_stdio(open(name, O_RDWR | O_NOCTTY | O_CLOEXEC));
    struct termios modes;
    if (channel->write_fd < 0 || tcgetattr(channel->write_fd, &modes) != 0)
        return -errno;
    modes.c_oflag &= ~(tcflag_t)OPOST; /* the real terminal will add the carriage returns */
    tcsetattr(channel->write_fd, TCSANOW, &modes);
    struct winsize size;
    if (ioctl(channel->real_fd, TIOCGWINSZ, &size) == 0)
        ioctl(channel->write_fd, TIOCSWINSZ, &size);
    return 0;
}

static int open_channel(struct output_channel *channel)
{
    bool is_terminal = isatty(channel->real_fd);
    int error = is_terminal ? open_terminal(channel) : 0;
    if (is_terminal && !error)
        return 0;
    /* Some containers have no /dev/ptmx. Messages without colours are better than no guard. */
    if (is_terminal) {
        log_failure("keep the compiler's colours without", "/dev/ptmx", -error);
        file_close(&channel->read_fd);
        file_close(&channel->write_fd);
    }
    error = file_open_pipe(&channel->read_fd, &channel->write_fd);
    if (!error)
        fcntl(channel->read_fd, F_SETFL, O_NONBLOCK);
    return error;
}

int output_open(struct output *output, struct shared_attempt *shared, bool is_relayed)
{
    *output = (struct output){{STDOUT_FILENO, -1, -1}, {STDERR_FILENO, -1, -1}, .shared = shared};
    struct stat out, err;
    bool has_out = is_relayed && fstat(STDOUT_FILENO, &out) == 0 && !is_null_device(&out);
    bool has_err = is_relayed && fstat(STDERR_FILENO, &err) == 0 && !is_null_device(&err);
    output->is_merged = has_out && has_err && out.st_dev == err.st_dev && out.st_ino == err.st_ino;
    shared->stderr_is_stdout = output->is_merged;
    int error = has_out && !output->is_merged ? open_channel(&output->data) : 0;
    return has_err && !error ? open_channel(&output->messages) : error;
}

void output_redirect(const struct output *output)
{
    int stdout_fd = output->is_merged ? output->messages.write_fd : output->data.write_fd;
    if (stdout_fd >= 0)
        dup2(stdout_fd, STDOUT_FILENO);
    if (output->messages.write_fd >= 0)
        dup2(output->messages.write_fd, STDERR_FILENO);
}

void output_close_write_ends(struct output *output)
{
    file_close(&output->data.write_fd);
    file_close(&output->messages.write_fd);
}

void output_prepare_poll(const struct output *output, struct pollfd *events)
{
    const struct output_channel *channels[] = {&output->messages, &output->data};
    for (size_t i = 0; i < 2; i++) {
        events[2 * i] = (struct pollfd){.fd = channels[i]->read_fd, .events = POLLIN};
        events[2 * i + 1] =
            (struct pollfd){.fd = channels[i]->read_fd < 0 ? -1 : channels[i]->real_fd};
    }
}

static bool write_real(const struct output *output, int fd, const char *bytes, size_t length)
{
    /* Once a pipe has room, a write of this size does not block. */
    for (size_t part; length > 0; bytes += part, length -= part) {
        part = min_u64(length, PIPE_BUF);
        if (output->await_room && !output->await_room(output->context, fd))
            return false;
        if (file_write_all(fd, bytes, part))
            continue;
        /* Had the job written it sooner, a reader or terminal that has since gone would have lost
         * it with no error. Only a file owes its writer one. */
        int error = errno;
        struct stat status;
        if ((fd == STDOUT_FILENO || output->shared->stderr_is_stdout) && fstat(fd, &status) == 0 &&
            S_ISREG(status.st_mode))
            output->shared->stdout_error = error;
        return false;
    }
    return true;
}

static void write_held(const struct output *output)
{
    struct held_output *data = &output->shared->data, *messages = &output->shared->messages;
    write_real(output, STDOUT_FILENO, data->bytes, atomic_exchange(&data->length, 0));
    write_real(output, STDERR_FILENO, messages->bytes, atomic_exchange(&messages->length, 0));
}

void output_replay(struct shared_attempt *shared)
{
    write_held(&(struct output){.shared = shared});
}

void output_flush(struct output *output)
{
    if (attempt_is_committed(output->shared))
        write_held(output);
}

static bool hold(struct output *output, bool is_data, const char *bytes, size_t length)
{
    struct held_output *held = is_data ? &output->shared->data : &output->shared->messages;
    if ((is_data && !output->holds_data) || attempt_is_committed(output->shared) ||
        length > sizeof held->bytes - held->length)
        return false;
    memcpy(held->bytes + held->length, bytes, length);
    held->length += length;
    return true;
}

/* Returns whether there was anything to read. */
static bool relay_chunk(struct output *output, struct output_channel *channel)
{
    char chunk[CHUNK_BYTES];
    ssize_t length = channel->read_fd < 0 ? 0 : read(channel->read_fd, chunk, sizeof chunk);
    if (length <= 0) {
        if (length == 0 || errno != EAGAIN) /* a terminal gives EIO once its last writer has gone */
            file_close(&channel->read_fd);
        return false;
    }
    bool is_data = channel == &output->data;
    if (hold(output, is_data, chunk, (size_t)length) ||
        !attempt_commit(output->shared, is_data && !output->holds_data ? ATTEMPT_WROTE_STDOUT
                                                                       : ATTEMPT_PRINTED_MUCH))
        return true;
    output_flush(output);
    /* After a failure, the job's next write fails too. */
    if (!write_real(output, channel->real_fd, chunk, (size_t)length))
        file_close(&channel->read_fd);
    return true;
}

bool output_relay(struct output *output, const struct pollfd *events)
{
    struct output_channel *channels[] = {&output->messages, &output->data};
    bool has_read = false;
    for (size_t i = 0; i < 2; i++) {
        if (events[2 * i].revents)
            has_read |= relay_chunk(output, channels[i]);
        if (events[2 * i + 1].revents) /* the real reader has gone, which the job must notice */
            file_close(&channels[i]->read_fd);
    }
    return has_read;
}

bool output_drain(struct output *output)
{
    for (int i = 0; i < MAX_DRAINED_CHUNKS && relay_chunk(output, &output->messages); i++)
        continue;
    for (int i = 0; i < MAX_DRAINED_CHUNKS && relay_chunk(output, &output->data); i++)
        continue;
    return output->messages.read_fd >= 0 || output->data.read_fd >= 0;
}
