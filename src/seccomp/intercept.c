#include "seccomp/intercept.h"

#include "base/cleanup.h"
#include "base/exec.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/log.h"
#include "base/message.h"
#include "probe/process.h"
#include "run/build_end.h"
#include "run/parent.h"
#include "run/start.h"
#include "seccomp/filter.h"
#include "seccomp/held_exec.h"
#include "seccomp/listener.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static struct handover handover;
static const char *shim_name; /* or NULL */

union fd_control {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

/* Sends a descriptor, or a negative errno in its place. */
static bool send_result(int socket_fd, int result)
{
    union fd_control control = {.header = {.cmsg_len = CMSG_LEN(sizeof result),
                                           .cmsg_level = SOL_SOCKET,
                                           .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &result, sizeof result);
    struct msghdr packet = {.msg_iov = &(struct iovec){&result, sizeof result},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = result < 0 ? 0 : sizeof control};
    return sendmsg(socket_fd, &packet, MSG_NOSIGNAL) > 0;
}

static int receive_result(int socket_fd)
{
    int result = -ECHILD;
    union fd_control control = {0};
    struct msghdr packet = {.msg_iov = &(struct iovec){&result, sizeof result},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    if (TEMP_FAILURE_RETRY(recvmsg(socket_fd, &packet, MSG_CMSG_CLOEXEC)) < 0)
        return -errno;
    if (result < 0 || !CMSG_FIRSTHDR(&packet))
        return result < 0 ? result : -EMFILE;
    memcpy(&result, CMSG_DATA(&control.header), sizeof result);
    return file_above_stdio(result);
}

/* The exec is the first that the filter holds, so the command cannot start before it is served. */
static _Noreturn void filter_and_exec(int socket_fd, char *const *command)
{
    int listener_fd = filter_install();
    if (!send_result(socket_fd, listener_fd))
        _exit(STATUS_OWN_FAILURE); /* which ends the parent's wait for it */
    if (listener_fd < 0)
        for (;;)
            pause(); /* until the parent kills us, and runs the command itself */
    _exit(start_planned(&handover, shim_name, command));
}

/* Returns the listener's descriptor, or a negative errno. */
static int start_filtered(struct parent *parent, char *const *command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    AUTO_CLOSE int own_end = ends[0];
    pid_t child = parent_fork(parent);
    if (child == 0)
        filter_and_exec(ends[1], command);
    int error = errno;
    close(ends[1]);
    return child < 0 ? -error : receive_result(own_end);
}

/* Without a listener, every exec under the filter fails with ENOSYS. So a background process stands
 * by to take over when the command ends or we are killed. Returns NULL, or why that cannot be. */
static const char *prepare(struct background *background, int listener_fd, struct parent *parent,
                           const struct settings *settings)
{
    if (listener_fd < 0)
        return listener_fd == -EBUSY ? "another seccomp listener is in place"
                                     : strerror(-listener_fd);
    AUTO_CLOSE int memory_fd = held_exec_open_memory(parent->command);
    if (memory_fd < 0)
        return "reading a child's memory is forbidden (see kernel.yama.ptrace_scope)";
    pid_t child = background_fork(background, listener_fd);
    if (child != 0)
        return child < 0 ? strerror(errno) : NULL;
    struct parent own;
    if (parent_begin(&own)) {
        close(background->fd);
        listener_serve(listener_fd, &own, settings);
    }
    _exit(0);
}

static int run_without(const char *reason, char *const *command, const struct settings *settings)
{
    log_line("carrying on without --seccomp: %s", reason);
    if (!settings->quiet)
        message("carrying on without --seccomp: %s", reason);
    return start_planned(&handover, shim_name, command);
}

int intercept_run(const char *shim, char *const *command)
{
    shim_name = shim;
    handover_receive(&handover, false);
    if (shim)
        handover_adopt_surroundings(&handover);
    static struct settings settings;
    free(settings_load(&settings, &(struct setting_flags){0}, environ));
    log_set_file(settings.log_file);
    if (!filter_is_supported())
        return run_without("it needs Linux 5.9", command, &settings);
    if (!process_table_is_ours())
        return run_without("/proc is not of this PID namespace", command, &settings);
    struct parent parent;
    if (!parent_begin(&parent))
        return run_without(strerror(errno), command, &settings);
    struct background background;
    int listener_fd = start_filtered(&parent, command);
    const char *obstacle = prepare(&background, listener_fd, &parent, &settings);
    if (obstacle) {
        if (parent.command && kill(parent.command, SIGKILL) == 0)
            waitpid(parent.command, NULL, 0);
        parent_end(&parent);
        return run_without(obstacle, command, &settings);
    }
    /* Yama lets us read only our descendants, which orphans would cease to be. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    listener_serve(listener_fd, &parent, &settings);
    background_hand_over(&background);
    if (build_end_is_ours())
        build_end((uint64_t)exit_status_of(parent.wait_status), &settings, NULL);
    exit_like(parent.wait_status);
}
