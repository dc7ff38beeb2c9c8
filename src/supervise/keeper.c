#include "supervise/keeper.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/size.h"
#include "probe/tree.h"
#include "supervise/descendants.h"
#include "supervise/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define SIGNAL_GRACE_MS 2000
/* Time for a daemon that the compiler started last thing to leave the session. */
#define DETACH_GRACE_MS 20

/* Should the kernel be faster than the gate, it is to kill a compiler that can be run again, and
 * not the Python process that started the build. */
static void volunteer_for_oom_kill(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        (void)!write(fd, "1000", 4);
}

static pid_t spawn(const struct keeper_task *task, int *error)
{
    static volatile int exec_error;
    /* posix_spawn could neither set the OOM score nor restore an ignored SIGCHLD, and a second fork
     * would add a twentieth to a trivial compile. */
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) {
        // NOLINTBEGIN(clang-analyzer-unix.Vfork)
        if (task->restartable)
            volunteer_for_oom_kill();
        signals_restore();
        execvp(task->path, task->argv);
        exec_error = errno;
        _exit(EXIT_FAILURE);
        // NOLINTEND(clang-analyzer-unix.Vfork)
    }
    *error = child < 0 ? errno : exec_error;
    return child;
}

/* Sleeps until a child exits, output or an order arrives, or the deadline. Returns the signal that
 * was ordered, or 0. A supervisor's death is an order to kill. */
static int await_event(const struct keeper_task *task, int order_fd, uint64_t deadline_ms)
{
    struct pollfd fds[] = {
        {.fd = order_fd, .events = POLLIN},
        {.fd = task->spool->streams[0].master_fd, .events = POLLIN},
        {.fd = task->spool->streams[1].master_fd, .events = POLLIN},
    };
    sigset_t all_but_child;
    sigfillset(&all_but_child);
    sigdelset(&all_but_child, SIGCHLD);
    struct timespec timeout = timespec_from_ms(sub_u64(deadline_ms, monotonic_ms()));
    int ready = ppoll(fds, COUNT_OF(fds), deadline_ms == UNKNOWN ? NULL : &timeout, &all_but_child);
    spool_collect(task->spool);
    unsigned char number = SIGKILL;
    if (ready > 0 && fds[0].revents)
        (void)!read(order_fd, &number, 1);
    return ready == 0 || (ready > 0 && fds[0].revents) ? number : 0;
}

static bool reap_child(pid_t child, struct keeper_report *report)
{
    struct rusage usage;
    for (pid_t ended; (ended = wait4(-1, &report->wait_status, WNOHANG, &usage)) > 0;) {
        if (ended == child) {
            report->max_rss_bytes = (uint64_t)usage.ru_maxrss * KIB;
            return true;
        }
    }
    return false;
}

/* Returns whether any signal was ordered. */
static bool await_child(const struct keeper_task *task, int socket_fd, pid_t child,
                        struct keeper_report *report)
{
    uint64_t deadline_ms = UNKNOWN;
    bool signalled = false, killed = false;
    while (!reap_child(child, report)) {
        int number = await_event(task, killed ? -1 : socket_fd, deadline_ms);
        if (!number)
            continue;
        if (reap_child(child, report))
            break;
        signalled = true;
        killed = number == SIGKILL;
        deadline_ms = killed ? UNKNOWN : min_u64(deadline_ms, monotonic_ms() + SIGNAL_GRACE_MS);
        if (killed || getsid(child) != getsid(0))
            kill(child, number);
        reaper_signal_all(number);
    }
    report->was_killed = killed && report->wait_status != 0;
    return signalled;
}

/* Such a compiler may have told the user of a reproducer in its TMPDIR. */
static bool has_crashed(int wait_status)
{
    int number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    return number == SIGSEGV || number == SIGABRT || number == SIGBUS || number == SIGILL ||
           number == SIGFPE || number == SIGTRAP;
}

/* A job ends when its direct child does. After a success, what lingers is left in peace: mold, for
 * one, frees its memory in the background. */
static void clean_up(const struct keeper_task *task, bool signalled, struct keeper_report *report)
{
    if (reaper_has_children()) {
        if (!signalled)
            sleep_ms(DETACH_GRACE_MS);
        report->has_daemons = report->wait_status == 0
                                  ? !reaper_signal_all(0) && reaper_has_children()
                                  : reaper_kill_all();
    }
    bool cut_short = report->wait_status != 0 && (signalled || WIFSIGNALED(report->wait_status));
    if (cut_short)
        scraps_remove_outputs(task->scraps);
    if (!report->has_daemons)
        scraps_remove_temp_dir(task->scraps, cut_short && !has_crashed(report->wait_status));
}

/* The supervisor's handler rings a doorbell in the ledger. With every other signal blocked, we
 * would not survive the SIGBUS from a ledger that was cut short. */
static void on_child(int number)
{
    (void)number;
}

static _Noreturn void keep(const struct keeper_task *task, int socket_fd)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGCONT);   /* so that we clean up even if the job was stopped */
    prctl(PR_SET_NAME, "guard-keeper"); /* so that `pkill buildguard` leaves us to clean up */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child}, NULL);
    tree_tag_self();
    spool_redirect(task->spool);
    if (task->scraps->temp_dir)
        setenv("TMPDIR", task->scraps->temp_dir, 1);
    struct keeper_report report = {0};
    pid_t child = spawn(task, &report.start_error);
    bool signalled = child > 0 && await_child(task, socket_fd, child, &report);
    clean_up(task, signalled, &report);
    spool_collect(task->spool);
    send(socket_fd, &report, sizeof report, MSG_NOSIGNAL);
    _exit(0);
}

bool keeper_start(struct keeper *keeper, const struct keeper_task *task)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    keeper->socket_fd = file_above_stdio(ends[0]);
    AUTO_CLOSE int keepers_fd = file_above_stdio(ends[1]);
    /* The keeper takes orders from us alone, so it is born with every signal blocked. */
    sigset_t all, ours;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &ours);
    keeper->pid = keeper->socket_fd < 0 || keepers_fd < 0 ? -1 : fork();
    if (keeper->pid == 0) {
        close(keeper->socket_fd);
        keep(task, keepers_fd);
    }
    int error = errno;
    sigprocmask(SIG_SETMASK, &ours, NULL);
    if (keeper->pid < 0)
        cleanup_close(&keeper->socket_fd);
    errno = error;
    return keeper->pid > 0;
}

void keeper_signal(const struct keeper *keeper, int number)
{
    unsigned char order = (unsigned char)number;
    send(keeper->socket_fd, &order, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    kill(keeper->pid, SIGCONT);
}

bool keeper_poll(struct keeper *keeper, const struct keeper_task *task,
                 struct keeper_report *report)
{
    int keepers_status;
    if (waitpid(keeper->pid, &keepers_status, WNOHANG) != keeper->pid)
        return false;
    if (recv(keeper->socket_fd, report, sizeof *report, MSG_DONTWAIT) != sizeof *report) {
        /* It was killed, and the job's processes are now our children. */
        *report = (struct keeper_report){.wait_status = keepers_status ? keepers_status : SIGKILL};
        clean_up(task, true, report);
    }
    close(keeper->socket_fd);
    return true;
}
