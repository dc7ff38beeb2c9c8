#include "supervise/descendants.h"

#include "base/clock.h"
#include "probe/tree.h"
#include "supervise/oom_score.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* A process stuck in the kernel, on a dead NFS server say, is left to die when it can. */
#define KILL_PATIENCE_MS 30000
/* Time for a stage that is already removing its files to finish, and for a daemon that the compiler
 * started last thing to leave the session. */
#define SETTLE_MS 20
#define LONGEST_PAUSE_MS 16
/* One look can miss a child: its parent may die, or it may be born, while we look. */
#define EMPTY_LOOKS 3
#define MAX_DAEMON_DEPTH 4

bool descendants_signal(int number)
{
    struct tree tree;
    tree_init(&tree, getpid());
    /* Thorough, since ids may have come round any number of times since we were born. */
    tree_refresh(&tree, true);
    /* Parents first, so that a driver does not live to start its next stage. */
    for (size_t i = 1; i < tree.member_count; i++)
        kill(tree.members[i].process.pid, number);
    bool any = tree.member_count > 1;
    tree_free(&tree);
    return any;
}

bool descendants_remain(void)
{
    pid_t child;
    while ((child = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return child == 0;
}

/* Sends the signal, which may be 0, again and again until none is left or the time is up. */
static void await_none(int number, uint64_t max_ms)
{
    uint64_t deadline_ms = monotonic_ms() + max_ms, pause_ms = 1;
    for (int empty_looks = 0;
         empty_looks < EMPTY_LOOKS && monotonic_ms() < deadline_ms && descendants_remain();) {
        empty_looks = descendants_signal(number) ? 0 : empty_looks + 1;
        sleep_ms(pause_ms);
        if (pause_ms < LONGEST_PAUSE_MS)
            pause_ms *= 2;
    }
}

void descendants_end(uint64_t grace_ms)
{
    await_none(0, SETTLE_MS);
    if (!descendants_remain() || !descendants_signal(SIGTERM))
        return;
    descendants_signal(SIGCONT);
    await_none(0, grace_ms);
    await_none(SIGKILL, KILL_PATIENCE_MS);
}

static void restore_score(pid_t pid, void *context)
{
    (void)context;
    /* Daemons have left the session, and so the tree. They are known by their ancestors. */
    struct process process = {.parent = pid};
    for (int depth = 0; depth < MAX_DAEMON_DEPTH && process_read(process.parent, &process);
         depth++) {
        if (process.parent == getpid()) {
            oom_score_restore(pid);
            return;
        }
    }
}

void descendants_restore_oom_scores(void)
{
    process_for_each(restore_score, NULL);
}
