#include "confine/confine.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exec.h"
#include "base/message.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"
#include "confine/group.h"
#include "confine/systemd.h"
#include "probe/machine.h"
#include "run/parent.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* How long the caller waits for the last processes of an interrupted build to end. */
#define GRACE_MS 500
#define GRACE_POLL_MS 5
#define LINGER_POLL_MS 500

static int refuse(const char *reason)
{
    message("--confine: %s. Nothing was run; --memory limits the compilers without a cgroup",
            reason);
    return STATUS_OWN_FAILURE;
}

/* What the command leaves running stays confined, and the cgroup goes when the last of it ends. */
static _Noreturn void remove_when_empty(const struct group *group,
                                        const struct background *background)
{
    uint64_t deadline_ms = monotonic_ms() + GRACE_MS;
    while (group_is_populated(group) && monotonic_ms() < deadline_ms)
        sleep_ms(GRACE_POLL_MS);
    if (group_is_populated(group))
        close(background->fd);
    while (group_is_populated(group))
        sleep_ms(LINGER_POLL_MS);
    group_remove(group);
    _exit(0);
}

static _Noreturn void enter_and_exec(const struct group *group, char *const *command)
{
    char *failure = group_enter(group);
    _exit(failure ? refuse(failure) : exec_program(command[0], command));
}

static void report_kills(const struct group *group, uint64_t limit_bytes)
{
    uint64_t kills = group_oom_kills(group);
    if (kills)
        message("--confine: the kernel killed %" PRIu64 " %s for memory under the limit of %s",
                kills, kills == 1 ? "process" : "processes", SIZE_TEXT(limit_bytes));
}

static int run_in(const struct group *group, struct parent *parent, uint64_t limit_bytes,
                  char *const *command)
{
    struct background background;
    pid_t child = background_fork(&background, -1);
    if (child == 0)
        remove_when_empty(group, &background);
    if (child > 0 && (child = parent_fork(parent)) == 0)
        enter_and_exec(group, command);
    if (child < 0) {
        message("--confine: cannot fork: %s", strerror(errno));
        group_remove(group);
        return STATUS_OWN_FAILURE;
    }
    parent_wait(parent);
    if (parent->wait_status != 0)
        report_kills(group, limit_bytes);
    background_hand_over(&background);
    exit_like(parent->wait_status);
}

static int retry_in_scope(const char *reason, uint64_t limit_bytes, char *const *command)
{
    AUTO_WORDS struct words argv = {0};
    words_take(&argv, must(realpath("/proc/self/exe", NULL)));
    words_add(&argv, CONFINE_IN_SCOPE);
    words_take(&argv, text_format("%" PRIu64, limit_bytes));
    words_add_all(&argv, command);
    AUTO_FREE char *failure = systemd_exec_in_scope(argv.items);
    AUTO_FREE char *reasons = text_format("%s; %s", reason, failure);
    return refuse(reasons);
}

int confine_run(uint64_t limit_bytes, char *const *command, bool in_scope)
{
    static struct machine machine;
    static struct group group;
    machine_probe(&(struct kernel){0}, &machine);
    const struct cgroup *own = &machine.cgroups.memory;
    if (!own->located)
        return refuse("this process's memory cgroup is not mounted");
    /* A scope lies outside the caller's cgroup, whose limit must come along. */
    for (size_t i = 0; i < machine.memory.cgroup_bound_count; i++)
        limit_bytes = min_u64(limit_bytes, machine.memory.cgroup_bounds[i].limit_bytes);

    struct parent parent;
    if (!parent_begin(&parent))
        return refuse(strerror(errno));
    AUTO_FREE char *failure = group_create(&group, own->version, own->dir, limit_bytes);
    if (!failure)
        return run_in(&group, &parent, limit_bytes, command);
    parent_end(&parent);
    /* systemd delegates nothing on v1. */
    return own->version == 1 || in_scope ? refuse(failure)
                                         : retry_in_scope(failure, limit_bytes, command);
}
