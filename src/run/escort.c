#include "run/escort.h"

#include "base/file.h"
#include "base/number.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

bool escort_begin(struct escort *escort)
{
    static const int SIGNALS[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaddset(&set, SIGNALS[i]);
    *escort = (struct escort){.signal_fd =
                                  file_above_stdio(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK))};
    if (escort->signal_fd < 0)
        return false;
    sigprocmask(SIG_BLOCK, &set, &escort->callers_mask);
    /* Were it ignored, the kernel would discard the command's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &escort->callers_child_action);
    return true;
}

void escort_end(const struct escort *escort)
{
    close(escort->signal_fd);
    sigaction(SIGCHLD, &escort->callers_child_action, NULL);
    sigprocmask(SIG_SETMASK, &escort->callers_mask, NULL);
}

pid_t escort_fork(struct escort *escort)
{
    pid_t parent = getpid(), child = fork();
    if (child > 0)
        escort->command = child;
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
    escort_end(escort);
    return 0;
}

static bool is_for_command(const struct escort *escort, const struct signalfd_siginfo *info)
{
    pid_t sender = (pid_t)info->ssi_pid;
    if (info->ssi_signo == SIGCHLD)
        return false;
    if (info->ssi_code != SI_KERNEL)
        return sender != escort->command && sender != getpid();
    /* A terminal signals the whole group, but tells only a session's leader that it has hung up. */
    return info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid());
}

pid_t escort_attend(struct escort *escort)
{
    struct signalfd_siginfo info;
    while (read(escort->signal_fd, &info, sizeof info) == sizeof info)
        if (escort->command && is_for_command(escort, &info))
            kill(escort->command, (int)info.ssi_signo);
    int status;
    pid_t child = waitpid(-1, &status, WNOHANG);
    if (child <= 0)
        return 0;
    if (child == escort->command) {
        escort->command = 0;
        escort->wait_status = status;
    }
    return child;
}

void escort_wait(struct escort *escort)
{
    while (escort->command)
        if (!escort_attend(escort))
            poll(&(struct pollfd){.fd = escort->signal_fd, .events = POLLIN}, 1, -1);
}
