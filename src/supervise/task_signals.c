#include "supervise/task_signals.h"

#include "base/clock.h"
#include "base/file.h"
#include "probe/process.h"

#include <sys/signalfd.h>
#include <unistd.h>

#define MAX_ANCESTORS 256
/* A task may also signal its whole group, which the supervisor then reports within this time. */
#define SAME_SIGNAL_MS 1000

void task_signals_open(struct task_signals *signals, bool is_task)
{
    *signals = (struct task_signals){.fd = -1};
    sigemptyset(&signals->from_outside);
    sigset_t wanted;
    sigfillset(&wanted);
    sigdelset(&wanted, SIGCHLD);
    if (is_task)
        signals->fd = file_above_stdio(signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK));
}

static bool is_from_task(const struct signalfd_siginfo *info, pid_t task)
{
    if (info->ssi_code != SI_USER && info->ssi_code != SI_QUEUE)
        return false;
    struct process_origin origin = {.parent = (pid_t)info->ssi_pid};
    for (int depth = 0; depth < MAX_ANCESTORS && origin.parent != task; depth++)
        if (!process_read_origin(origin.parent, &origin))
            return false;
    return origin.parent == task;
}

void task_signals_read(struct task_signals *signals, pid_t task, pid_t supervisor)
{
    struct signalfd_siginfo info;
    while (signals->fd >= 0 && read(signals->fd, &info, sizeof info) == sizeof info) {
        int number = (int)info.ssi_signo;
        struct process_origin origin;
        if (!is_from_task(&info, task)) {
            sigaddset(&signals->from_outside, number);
        } else if (getppid() == supervisor && process_read_origin(supervisor, &origin) &&
                   origin.parent > 0) {
            kill(origin.parent, number);
            signals->last_from_task = number;
            signals->last_from_task_ms = monotonic_ms();
        }
    }
}

bool task_signals_went_to_group(struct task_signals *signals, int number)
{
    bool is_from_outside = sigismember(&signals->from_outside, number);
    sigdelset(&signals->from_outside, number);
    return is_from_outside || (number == signals->last_from_task &&
                               monotonic_ms() - signals->last_from_task_ms < SAME_SIGNAL_MS);
}
