#include "run/background.h"

#include "base/file.h"
#include "base/libc.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static void await_end_of_file(int fd)
{
    char byte;
    (void)!TEMP_FAILURE_RETRY(read(fd, &byte, 1));
}

pid_t background_fork(struct background *background, int kept_fd)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    background->pid = fork();
    close(ends[background->pid != 0]);
    background->fd = file_above_stdio(ends[background->pid == 0]);
    if (background->pid != 0)
        return background->pid;
    setsid();
    (void)!chdir("/");
    file_drop_descriptors(background->fd, kept_fd);
    await_end_of_file(background->fd);
    return 0;
}

void background_hand_over(const struct background *background)
{
    shutdown(background->fd, SHUT_WR);
    await_end_of_file(background->fd);
}
