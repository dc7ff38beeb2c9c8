#include "shim/helper.h"

#include "config.h"
#include "shim/image.h"
#include "shim/rewrite.h"
#include "shim/system.h"
#include "tools/identify.h"

#include <signal.h>
#include <sys/wait.h>

const char *helper_find_wrapper(const struct guard *guard, char *buffer)
{
    /* The second is the layout of the build tree, whatever libdir was configured. */
    static const char WAYS[][sizeof PKGLIB_TO_BIN + 32] = {PKGLIB_TO_BIN "/" PACKAGE,
                                                           "../../bin/" PACKAGE};
    if (!guard->shim || !program_resolve(guard->shim, buffer))
        return NULL;
    char *name = buffer + (string_basename(buffer) - buffer);
    for (size_t i = 0; i < 2 && name + sizeof *WAYS <= buffer + PATH_MAX; i++) {
        string_append(name, WAYS[i]);
        if (system_may(buffer, X_OK))
            return buffer;
    }
    return NULL;
}

static _Noreturn void exit_child(int status)
{
    for (;;)
        syscall(SYS_exit_group, status);
}

static void redirect(long from, int to)
{
    if (from < 0)
        from = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
    if (from == to)
        syscall(SYS_fcntl, to, F_SETFD, 0);
    else if (syscall(SYS_dup3, from, to, 0) < 0)
        syscall(SYS_close, to);
}

static _Noreturn void become_wrapper(const struct guard *guard, const struct helper_call *call)
{
    static char buffer[PATH_MAX]; /* the stack may be small, and this process is our own */
    const char *wrapper = helper_find_wrapper(guard, buffer);
    bool is_stdout_first = call->stdout_fd >= 0; /* so that neither closes the other's source */
    if (is_stdout_first)
        redirect(call->stdout_fd, STDOUT_FILENO);
    redirect(call->stderr_fd, STDERR_FILENO);
    if (!is_stdout_first)
        redirect(call->stdout_fd, STDOUT_FILENO);
    struct exec_call exec = {call->argument, NULL, call->environment,
                             .start = rewrite_exec_directly};
    if (wrapper)
        rewrite_to_wrapper(guard, &exec, wrapper, call->option);
    exit_child(HELPER_FAILED);
}

/* A child that is made with no exit signal is hidden from wait(). */
static long fork_quietly(void)
{
    return syscall(SYS_clone, 0, 0, 0, 0, 0);
}

static int await(long child)
{
    int status;
    return child > 0 && syscall(SYS_wait4, child, &status, __WALL, NULL) == child &&
                   WIFEXITED(status)
               ? WEXITSTATUS(status)
               : HELPER_FAILED;
}

/* An exec would make our child an ordinary one, which another thread's wait() could take. So it is
 * the grandchild that execs. Signals are blocked so that none of the host's handlers runs in them.
 */
int helper_run(const struct guard *guard, const struct helper_call *call)
{
    uint64_t all[2] = {UINT64_MAX, UINT64_MAX}, mask[2];
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, all, mask, _NSIG / 8);
    long child = fork_quietly();
    if (child == 0) {
        /* Were SIGCHLD ignored, the kernel would discard the wrapper's status. */
        syscall(SYS_rt_sigaction, SIGCHLD, (uint64_t[8]){0}, NULL, _NSIG / 8);
        if ((child = fork_quietly()) == 0)
            become_wrapper(guard, call);
        exit_child(await(child));
    }
    int status = await(child);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, mask, NULL, _NSIG / 8);
    return status;
}

bool helper_can_run(const struct guard *guard, const char *wrapper)
{
    char name[ROOT_NAME_BYTES];
    const char *known_root = environment_get(guard->variables, VARIABLE_ROOT);
    return (known_root && string_is(known_root, guard_name_root(name))) ||
           image_examine(wrapper, NULL) == IMAGE_STATIC ||
           helper_run(guard, &(struct helper_call){"--version", NULL, NULL, -1, -1}) == 0;
}
