#include "supervise/descendants.h"

#include "base/clock.h"
#include "probe/tree.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* A process stuck in the kernel, on a dead NFS server say, is left to die when it can. */
#define KILL_PATIENCE_MS 30000
#define FIRST_PAUSE_MS 1
#define LONGEST_PAUSE_MS 16

bool reaper_signal_all(int number)
{
    struct tree tree;
    tree_init(&tree, getpid(), false);
    /* Thorough, since ids may have come round any number of times since we were born. */
    tree_refresh(&tree, true);
    /* Parents first, so that a driver does not live to start its next stage. */
    for (size_t i = 1; i < tree.member_count; i++)
        kill(tree.members[i].process.pid, number);
    bool any = tree.member_count > 1;
    tree_free(&tree);
    return any;
}

bool reaper_has_children(void)
{
    pid_t child;
    while ((child = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return child == 0;
}

/* One look can miss a child: its parent may die, or it may be born, while we look. */
bool reaper_kill_all(void)
{
    uint64_t deadline_ms = monotonic_ms() + KILL_PATIENCE_MS, pause_ms = FIRST_PAUSE_MS;
    for (int empty_looks = 0; empty_looks < 3 && monotonic_ms() < deadline_ms;) {
        if (!reaper_has_children())
            return false;
        empty_looks = reaper_signal_all(SIGKILL) ? 0 : empty_looks + 1;
        sleep_ms(pause_ms);
        if (pause_ms < LONGEST_PAUSE_MS)
            pause_ms *= 2;
    }
    return reaper_has_children();
}
