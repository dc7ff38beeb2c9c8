#include "run/parent.h"

#include "base/file.h"
#include "base/libc.h"
#include "base/number.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

bool parent_begin(struct parent *parent)
{
    static const int SIGNALS[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaddset(&set, SIGNALS[i]);
    *parent = (struct parent){.signal_fd =
                                  file_above_stdio(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK))};
    if (parent->signal_fd < 0)
        return false;
    sigprocmask(SIG_BLOCK, &set, &parent->callers_mask);
    /* If SIGCHLD stayed ignored, the kernel would discard the command's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &parent->callers_child_action);
    return true;
}

void parent_end(const struct parent *parent)
{
    close(parent->signal_fd);
    sigaction(SIGCHLD, &parent->callers_child_action, NULL);
    sigprocmask(SIG_SETMASK, &parent->callers_mask, NULL);
}

pid_t parent_fork(struct parent *parent)
{
    pid_t own_pid = getpid(), child = fork();
    if (child > 0)
        parent->command = child;
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != own_pid)
        raise(SIGKILL);
    parent_end(parent);
    return 0;
}

static bool is_for_command(const struct parent *parent, const struct signalfd_siginfo *info)
{
    pid_t sender = (pid_t)info->ssi_pid;
    if (info->ssi_signo == SIGCHLD)
        return false;
    if (info->ssi_code != SI_KERNEL)
        return sender != parent->command && sender != getpid();
    /* A terminal signals the whole group, but tells only a session's leader that it has hung up. */
    return info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid());
}

pid_t parent_poll(struct parent *parent)
{
    struct signalfd_siginfo info;
    while (read(parent->signal_fd, &info, sizeof info) == sizeof info)
        if (parent->command && is_for_command(parent, &info))
            kill(parent->command, (int)info.ssi_signo);
    int status;
    pid_t child = waitpid(-1, &status, WNOHANG);
    if (child <= 0)
        return 0;
    if (child == parent->command) {
        parent->command = 0;
        parent->wait_status = status;
    }
    return child;
}

void parent_wait(struct parent *parent)
{
    while (parent->command)
        if (!parent_poll(parent))
            poll(&(struct pollfd){.fd = parent->signal_fd, .events = POLLIN}, 1, -1);
}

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
