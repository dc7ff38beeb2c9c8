#include "supervise/cancel.h"

#include "base/number.h"
#include "base/text.h"
#include "ledger/registration.h"
#include "probe/process.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* Only known build tools count, and only through programs that still wait for us. A compile that a
 * script put in the background is meant to outlive the script. */
static const char BUILD_TOOLS[] = "make gmake ninja ninja-build samu cargo";
static const char WAITING_PROGRAMS[] = "sh dash bash ash ccache distcc";
#define MAX_WAITING_PROGRAMS 3

static bool is_for_task;
static volatile sig_atomic_t caught_signal;
static atomic_uint unsent_signals; /* a bit for each number */

static struct {
    pid_t parent;
    pid_t tool;       /* 0 when there is none to watch */
    pid_t tool_child; /* that leads to us, or 0 if that is us */
    uint64_t tool_child_start_ticks;
} ancestors;

static void cancel(int number)
{
    if (!caught_signal)
        caught_signal = number;
    unsent_signals |= 1U << number;
}

static void on_signal(int number)
{
    if (number != SIGCHLD)
        cancel(number);
    registration_wake();
}

enum use {
    ENDS_JOB,
    ENDS_TASK,
    WAKES_US,
    IGNORED, /* our own writes must not end the job */
};

static const struct {
    int number;
    enum use use;
} TAKEN[] = {
    {SIGHUP, ENDS_JOB},   {SIGINT, ENDS_JOB},   {SIGQUIT, ENDS_JOB},  {SIGTERM, ENDS_JOB},
    {SIGUSR1, ENDS_TASK}, {SIGUSR2, ENDS_TASK}, {SIGALRM, ENDS_TASK}, {SIGABRT, ENDS_TASK},
    {SIGCHLD, WAKES_US},  {SIGPIPE, IGNORED},   {SIGXFSZ, IGNORED},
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

static bool is_taken(size_t index)
{
    return is_for_task || TAKEN[index].use != ENDS_TASK;
}

void cancel_begin_watching(bool is_task)
{
    is_for_task = is_task;
    find_build_tool();
    const struct sigaction catching = {.sa_handler = on_signal};
    for (size_t i = 0; i < COUNT_OF(TAKEN); i++) {
        if (!is_taken(i))
            continue;
        enum use use = TAKEN[i].use;
        sigaction(TAKEN[i].number, NULL, &callers_actions[i]);
        if (use == IGNORED)
            signal(TAKEN[i].number, SIG_IGN);
        else if (use == WAKES_US || callers_actions[i].sa_handler != SIG_IGN)
            sigaction(TAKEN[i].number, &catching, NULL);
    }
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_UNBLOCK, &child, &callers_mask);
}

int cancel_signal(void)
{
    if (!caught_signal && build_tool_is_gone())
        cancel(SIGHUP);
    return caught_signal;
}

int cancel_take_signal(void)
{
    int number = cancel_signal() ? __builtin_ffs((int)unsent_signals) - 1 : -1;
    if (number > 0)
        unsent_signals &= ~(1U << number);
    return number > 0 ? number : 0;
}

void cancel_restore_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(TAKEN); i++)
        if (is_taken(i))
            sigaction(TAKEN[i].number, &callers_actions[i], NULL);
    sigprocmask(SIG_SETMASK, &callers_mask, NULL);
}
