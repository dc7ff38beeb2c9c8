#include "shim/exit.h"

#include "shim/ending.h"
#include "shim/host.h"
#include "shim/outside.h"
#include "shim/system.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's name
int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *address_in_library);

/* musl lacks the first. */
#pragma weak __cxa_thread_atexit_impl
#pragma weak stderr
#pragma weak stdout

static bool has_hooks, needs_destructor;
static int stderr_fd = STDERR_FILENO;

/* coreutils and others close stderr in an exit handler. A thread's destructors run before those. A
 * copy from the start would keep a pipe open that the program means to close. */
static void keep_stderr(void *unused)
{
    (void)unused;
    if (ending_may_be_ours(&host_get()->guard))
        stderr_fd = (int)syscall(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/* The C library would do this after our lines. It takes no lock for it either, since another thread
 * may hold one for ever. */
static void flush_streams(void)
{
    int (*flush)(FILE *) = host_get()->libc.fflush_unlocked;
    if (!flush || !&stdout || !&stderr)
        return;
    flush(stdout);
    flush(stderr);
}

static void finish(int status, void *unused)
{
    (void)unused;
    ending_finish(&host_get()->guard, status & 0xff, stderr_fd, flush_streams);
}

/* Exit handlers run in reverse order, so this one comes after the program's and its destructors. */
void exit_add_hooks(void)
{
    has_hooks = true;
    if (__cxa_thread_atexit_impl)
        __cxa_thread_atexit_impl(keep_stderr, NULL, &stderr_fd);
    const struct libc_functions *libc = &host_get()->libc;
    needs_destructor = !libc->on_exit || libc->on_exit(finish, NULL) != 0;
}

__attribute__((destructor)) static void on_unload(void)
{
    outside_note_peak(&host_get()->guard);
    if (needs_destructor)
        ending_finish(&host_get()->guard, ENDING_NO_STATUS, stderr_fd, flush_streams);
}

/* dash, for one, exits this way, which runs no handlers. */
static _Noreturn void exit_at_once(int status)
{
    const struct host *host = host_get();
    outside_note_peak(&host->guard);
    if (has_hooks)
        ending_finish(&host->guard, status & 0xff, stderr_fd, NULL);
    if (host->next._exit)
        host->next._exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void _exit(int status)
{
    exit_at_once(status);
}

EXPORTED void _Exit(int status)
{
    exit_at_once(status);
}
