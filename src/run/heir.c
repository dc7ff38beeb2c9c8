#include "run/heir.h"

#include "base/file.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static void await_end_of_file(int fd)
{
    char byte;
    (void)!TEMP_FAILURE_RETRY(read(fd, &byte, 1));
}

pid_t heir_fork(struct heir *heir, int kept_fd)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    heir->pid = fork();
    close(ends[heir->pid != 0]);
    heir->fd = file_above_stdio(ends[heir->pid == 0]);
    if (heir->pid != 0)
        return heir->pid;
    setsid();
    (void)!chdir("/");
    file_drop_descriptors(heir->fd, kept_fd);
    await_end_of_file(heir->fd);
    return 0;
}

void heir_hand_over(const struct heir *heir)
{
    shutdown(heir->fd, SHUT_WR);
    await_end_of_file(heir->fd);
}
