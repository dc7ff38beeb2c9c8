#include "supervise/input.h"

#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

int input_open(struct input *input, struct shared_attempt *shared, bool is_relayed,
               struct saved_input *saved)
{
    *input = (struct input){.read_fd = -1, .write_fd = -1, .shared = shared, .saved = saved};
    struct stat status;
    if (!is_relayed || fstat(STDIN_FILENO, &status) != 0 ||
        !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        return 0;
    /* make gives all its jobs but one a pipe that is already at its end. */
    struct pollfd event = {.fd = STDIN_FILENO, .events = POLLIN};
    if (!saved && poll(&event, 1, 0) > 0 && !(event.revents & POLLIN))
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

static size_t count_unsent_bytes(const struct input *input)
{
    return input->saved ? input->saved->length - input->sent_bytes : 0;
}

struct pollfd input_prepare_poll(const struct input *input)
{
    if (input->write_fd < 0 || input->offered_bytes || input->is_sending ||
        count_unsent_bytes(input))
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

static void send_saved(struct input *input)
{
    size_t length = min_u64(count_unsent_bytes(input), PIPE_BUF);
    input->is_sending = length > 0;
    if (length && !file_write_all(input->write_fd, input->saved->bytes + input->sent_bytes, length))
        file_close(&input->write_fd);
    input->sent_bytes += length;
}

void input_relay(struct input *input)
{
    if (input->is_sending || count_unsent_bytes(input))
        send_saved(input);
    else if (input->offered_bytes)
        take(input, input->offered_bytes);
    else if (!input->saved || input->saved->length == sizeof input->saved->bytes)
        offer(input);
    else if (!input_copy_save_more(input->saved))
        file_close(&input->write_fd);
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
