#include "supervise/cancel.h"

#include "base/number.h"
#include "base/text.h"
#include "ledger/registration.h"
#include "probe/process.h"

#include <signal.h>
#include <unistd.h>

/* Only known build tools count, and only through programs that still wait for us. A compile that a
 * script put in the background is meant to outlive the script. */
static const char BUILD_TOOLS[] = "make gmake ninja ninja-build samu cargo";
static const char WAITING_PROGRAMS[] = "sh dash bash ash ccache distcc";
#define MAX_WAITING_PROGRAMS 3

static volatile sig_atomic_t caught_signal;

static struct {
    pid_t parent;
    pid_t tool;       /* 0 when there is none to watch */
    pid_t tool_child; /* that leads to us, or 0 if that is us */
    uint64_t tool_child_start_ticks;
} ancestors;

static void on_ending(int number)
{
    if (!caught_signal)
        caught_signal = number;
    registration_wake();
}

static void on_child(int number)
{
    (void)number;
    registration_wake();
}

static const struct {
    int number;
    void (*handler)(int);
} TAKEN[] = {
    {SIGHUP, on_ending},
    {SIGINT, on_ending},
    {SIGQUIT, on_ending},
    {SIGTERM, on_ending},
    {SIGCHLD, on_child},
    /* Our own writes must not end the job. */
    {SIGPIPE, SIG_IGN},
    {SIGXFSZ, SIG_IGN},
};

static struct sigaction callers_actions[COUNT_OF(TAKEN)];
static sigset_t callers_mask;

static void find_build_tool(void)
{
    ancestors.parent = getppid();
    struct process process = {.parent = ancestors.parent};
    for (int depth = 0; depth <= MAX_WAITING_PROGRAMS && process_read(process.parent, &process);
         depth++) {
        if (text_list_has(BUILD_TOOLS, " ", process.name))
            ancestors.tool = process.pid;
        if (!text_list_has(WAITING_PROGRAMS, " ", process.name))
            break;
        ancestors.tool_child = process.pid;
    }
    if (ancestors.tool && ancestors.tool_child)
        ancestors.tool_child_start_ticks = process_start_ticks(ancestors.tool_child);
}

static bool build_tool_is_gone(void)
{
    if (!ancestors.tool)
        return false;
    if (!ancestors.tool_child)
        return getppid() != ancestors.tool;
    /* The start time tells the tool's child from a later process that was given its id. */
    struct process child;
    return getppid() == ancestors.parent && process_read(ancestors.tool_child, &child) &&
           child.parent != ancestors.tool && ancestors.tool_child_start_ticks != UNKNOWN &&
           process_start_ticks(child.pid) == ancestors.tool_child_start_ticks;
}

void cancel_begin_watching(void)
{
    find_build_tool();
    for (size_t i = 0; i < COUNT_OF(TAKEN); i++) {
        sigaction(TAKEN[i].number, NULL, &callers_actions[i]);
        if (TAKEN[i].handler != on_ending || callers_actions[i].sa_handler != SIG_IGN)
            sigaction(TAKEN[i].number, &(struct sigaction){.sa_handler = TAKEN[i].handler}, NULL);
    }
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_UNBLOCK, &child, &callers_mask);
}

int cancel_signal(void)
{
    if (!caught_signal && build_tool_is_gone())
        caught_signal = SIGHUP;
    return caught_signal;
}

void cancel_restore_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(TAKEN); i++)
        sigaction(TAKEN[i].number, &callers_actions[i], NULL);
    sigprocmask(SIG_SETMASK, &callers_mask, NULL);
}
