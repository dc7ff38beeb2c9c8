/* The C library's functions that wait for a child. Each is called with its caller's own arguments,
 * and only its result is looked at. */
#include "shim/host.h"
#include "shim/outside.h"
#include "shim/system.h"

#include <sys/wait.h>

static pid_t look_at(pid_t child, const int *status)
{
    if (child > 0 && status && WIFSIGNALED(*status) && WTERMSIG(*status) == SIGKILL)
        outside_note_kill(&host_get()->guard, child);
    return child;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

/* A library may have a variable or a function of its own by so common a name. A version that is not
 * the default takes only the calls that were linked to glibc's. */
#if defined __x86_64__ && !defined __ILP32__
__asm__(".symver wait_versioned, wait@GLIBC_2.2.5");
#elif defined __aarch64__
__asm__(".symver wait_versioned, wait@GLIBC_2.17");
#endif

EXPORTED pid_t wait_versioned(int *status);

pid_t wait_versioned(int *status)
{
    return look_at(host_get()->next.wait(status), status);
}

EXPORTED pid_t waitpid(pid_t pid, int *status, int options)
{
    return look_at(host_get()->next.waitpid(pid, status, options), status);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
    return look_at(host_get()->next.wait3(status, options, usage), status);
}

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    return look_at(host_get()->next.wait4(pid, status, options, usage), status);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
