#include "shim/fetch_plan.h"

#include "base/environment.h"
#include "config.h"
#include "plan/shim_names.h"
#include "shim/route.h"
#include "shim/shim_log.h"
#include "shim/system.h"

#include <limits.h>
#include <signal.h>

#define MAX_PLAN_BYTES ((size_t)1 << 20)
#define MAX_VARIABLES ((size_t)1 << 20)

struct scratch {
    char wrapper[PATH_MAX];
    char plan[MAX_PLAN_BYTES];
    const char *environment[MAX_VARIABLES];
};

static _Noreturn void become_wrapper(struct scratch *scratch, const char *wrapper, int output_fd)
{
    if (output_fd == STDOUT_FILENO)
        syscall(SYS_fcntl, STDOUT_FILENO, F_SETFD, 0);
    else
        syscall(SYS_dup3, output_fd, STDOUT_FILENO, 0);
    /* The marker silences the shim in the wrapper and all below it, so that nothing can loop. */
    size_t count = 0;
    scratch->environment[count++] = VARIABLE_IN_JOB "=1";
    for (char **entry = environ; entry && *entry && count < MAX_VARIABLES - 1; entry++)
        scratch->environment[count++] = *entry;
    syscall(SYS_execve, wrapper, (const char *[]){PACKAGE, SHIM_PLAN, NULL}, scratch->environment);
    for (;;)
        syscall(SYS_exit_group, EXIT_FAILURE);
}

/* Returns the length of the plan, or 0. */
static size_t ask(struct scratch *scratch, const char *wrapper)
{
    int ends[2];
    if (syscall(SYS_pipe2, ends, O_CLOEXEC) != 0)
        return 0;
    long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        become_wrapper(scratch, wrapper, ends[1]);
    syscall(SYS_close, ends[1]);
    size_t length = system_drain(ends[0], scratch->plan, MAX_PLAN_BYTES);
    if (child > 0)
        syscall(SYS_wait4, child, NULL, 0, NULL);
    return length && !scratch->plan[length - 1] ? length : 0;
}

static void apply(char *plan, size_t length)
{
    for (char *name = plan, *next; name < plan + length; name = next) {
        next = name + string_length(name) + 1;
        const char *equals = string_find(name, "=");
        if (equals) {
            name[equals - name] = '\0';
            setenv(name, equals + 1, 1);
        } else {
            unsetenv(name);
        }
    }
}

bool fetch_plan(const struct guard *guard)
{
    struct scratch *scratch = setenv && unsetenv ? system_map(sizeof *scratch) : NULL;
    if (!scratch)
        return false;
    const char *wrapper = route_find_wrapper(guard, scratch->wrapper);
    size_t length = wrapper ? ask(scratch, wrapper) : 0;
    if (length)
        apply(scratch->plan, length);
    else
        shim_log(guard, guard->shim, "cannot get a plan from buildguard", errno);
    system_unmap(scratch, sizeof *scratch);
    return length > 0;
}
