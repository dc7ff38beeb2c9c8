#include "supervise/input.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

int input_open(struct input *input, struct shared_attempt *shared, bool is_relayed)
{
    *input = (struct input){.read_fd = -1, .write_fd = -1, .shared = shared};
    struct stat status;
    if (!is_relayed || fstat(STDIN_FILENO, &status) != 0 ||
        !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        return 0;
    /* make gives all its jobs but one a pipe that is already at its end. */
    struct pollfd event = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&event, 1, 0) > 0 && !(event.revents & POLLIN))
        return 0;
    input->is_socket = S_ISSOCK(status.st_mode);
    int error = file_open_pipe(&input->read_fd, &input->write_fd);
    /* With room for one buffer only, the pipe becomes writable just when the offer has been read.
     */
    if (!error && fcntl(input->write_fd, F_SETPIPE_SZ, PIPE_BUF) < 0)
        error = -errno;
    return error;
}

void input_redirect(const struct input *input)
{
    if (input->read_fd >= 0)
        dup2(input->read_fd, STDIN_FILENO);
}

struct pollfd input_prepare_poll(const struct input *input)
{
    if (input->write_fd < 0 || input->offered_bytes)
        return (struct pollfd){.fd = input->write_fd, .events = POLLOUT};
    return (struct pollfd){.fd = STDIN_FILENO, .events = POLLIN};
}

static void offer(struct input *input)
{
    char bytes[PIPE_BUF];
    ssize_t length = input->is_socket
                         ? recv(STDIN_FILENO, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT)
                         : tee(STDIN_FILENO, input->write_fd, sizeof bytes, SPLICE_F_NONBLOCK);
    if (length > 0 && input->is_socket)
        length = write(input->write_fd, bytes, (size_t)length);
    if (length > 0)
        input->offered_bytes = (size_t)length;
    else if (length == 0 || errno != EAGAIN)
        file_close(&input->write_fd);
}

/* An attempt that is evicted leaves its input for the next. */
static void take(struct input *input, size_t length)
{
    char bytes[PIPE_BUF];
    input->offered_bytes = 0;
    if (!attempt_commit(input->shared, ATTEMPT_READ_STDIN))
        file_close(&input->write_fd);
    else if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0)
        (void)!read(STDIN_FILENO, bytes, length);
}

void input_relay(struct input *input)
{
    if (input->offered_bytes)
        take(input, input->offered_bytes);
    else
        offer(input);
}

void input_finish(struct input *input)
{
    int unread_bytes;
    if (input->offered_bytes && ioctl(input->read_fd, FIONREAD, &unread_bytes) == 0 &&
        (size_t)unread_bytes < input->offered_bytes)
        take(input, input->offered_bytes - (size_t)unread_bytes);
    file_close(&input->read_fd);
    file_close(&input->write_fd);
}

int64_t input_position(void)
{
    int typed_bytes;
    if (isatty(STDIN_FILENO) && ioctl(STDIN_FILENO, FIONREAD, &typed_bytes) == 0)
        return -typed_bytes;
    return lseek(STDIN_FILENO, 0, SEEK_CUR);
}
