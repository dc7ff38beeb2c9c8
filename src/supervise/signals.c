#include "supervise/signals.h"

#include "base/number.h"
#include "ledger/registration.h"

#include <signal.h>

static volatile sig_atomic_t caught;

static void on_ending(int number)
{
    caught = number;
    seat_wake();
}

static void on_child(int number)
{
    (void)number;
    seat_wake();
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

void signals_take(void)
{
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

int signals_caught(void)
{
    return caught;
}

void signals_restore(void)
{
    for (size_t i = 0; i < COUNT_OF(TAKEN); i++)
        sigaction(TAKEN[i].number, &callers_actions[i], NULL);
    sigprocmask(SIG_SETMASK, &callers_mask, NULL);
}
