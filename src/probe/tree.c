#include "probe/tree.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"
#include "probe/kernel.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

/* Past this many new ids, listing /proc is the cheaper way. */
#define MAX_NEW_IDS 4096
/* Deeper than any compiler's tree, yet an end to the search in one that forks without pause. */
#define MAX_LISTINGS 8

/* The tag is the soft RLIMIT_LOCKS, which children inherit, any process of the same user can read,
 * and Linux has not enforced since 2.4. */
static rlim_t tag_of(pid_t root)
{
    return ((rlim_t)1 << 30) + (rlim_t)root;
}

static bool can_tag(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_LOCKS, &limit) == 0 && limit.rlim_max == RLIM_INFINITY &&
           setrlimit(RLIMIT_LOCKS, &limit) == 0;
}

void tree_tag_self(void)
{
    setrlimit(RLIMIT_LOCKS, &(struct rlimit){tag_of(getpid()), RLIM_INFINITY});
}

static bool lacks_tag(const struct tree *tree, pid_t pid)
{
    struct rlimit limit;
    if (!tree->tagged)
        return false;
    if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) != 0)
        return errno == ESRCH;
    return limit.rlim_cur != tag_of(tree->root);
}

static bool is_member(const struct tree *tree, pid_t pid)
{
    for (size_t i = 0; i < tree->member_count; i++)
        if (tree->members[i].process.pid == pid)
            return true;
    return false;
}

static void add_member(struct tree *tree, const struct process *process, uint64_t earlier_cpu_ns)
{
    uint64_t cpu_ns = max_u64(process_cpu_ns(process->pid), earlier_cpu_ns);
    tree->cpu_ns += cpu_ns - earlier_cpu_ns;
    tree->members = must(realloc(tree->members, (tree->member_count + 1) * sizeof *tree->members));
    tree->members[tree->member_count++] = (struct tree_member){*process, cpu_ns};
}

/* Checking the parent at every reading means that an id which was reused is never taken for ours.
 */
static void consider(struct tree *tree, pid_t pid, uint64_t earlier_cpu_ns)
{
    struct process process;
    bool is_root = pid == tree->root;
    if (!is_root && getsid(pid) != tree->session)
        return;
    if (!process_read(pid, &process) || (process.state == 'Z' && process.thread_count == 1))
        return;
    if (is_root || is_member(tree, process.parent))
        add_member(tree, &process, earlier_cpu_ns);
}

static void examine(pid_t pid, void *context)
{
    struct tree *tree = context;
    if (!is_member(tree, pid) && !lacks_tag(tree, pid))
        consider(tree, pid, 0);
}

/* /proc lists by id, so once ids have wrapped around, a child may come before its parent. */
static void examine_all(struct tree *tree)
{
    for (int listings = 0; listings < MAX_LISTINGS; listings++) {
        size_t known_count = tree->member_count;
        process_for_each(examine, tree);
        if (tree->member_count == known_count)
            return;
    }
}

static uint64_t last_id_given(void)
{
    AUTO_FREE char *load = kernel_read(&(struct kernel){0}, "/proc", "loadavg");
    return load ? number_parse(strrchr(load, ' ')) : UNKNOWN;
}

void tree_init(struct tree *tree, pid_t root, bool tagged)
{
    *tree = (struct tree){
        .root = root,
        .session = getsid(root),
        .tagged = tagged && can_tag(),
        .checked_to = (uint64_t)root,
        .seen_to = (uint64_t)root,
    };
}

void tree_refresh(struct tree *tree, bool thorough)
{
    AUTO_FREE struct tree_member *earlier = tree->members;
    size_t earlier_count = tree->member_count;
    tree->members = NULL;
    tree->member_count = 0;
    if (earlier_count == 0)
        consider(tree, tree->root, 0);
    for (size_t i = 0; i < earlier_count; i++)
        consider(tree, earlier[i].process.pid, earlier[i].cpu_ns);

    /* Each id is examined twice, since a fork takes its id before /proc shows it. Ids wrap around,
     * and a sandbox that makes up /proc/loadavg gives 0. */
    uint64_t last_id = last_id_given();
    if (thorough || last_id < tree->checked_to || last_id - tree->checked_to > MAX_NEW_IDS)
        examine_all(tree);
    else
        for (uint64_t id = tree->checked_to + 1; id <= last_id; id++)
            examine((pid_t)id, tree);
    tree->checked_to = tree->seen_to;
    if (last_id != UNKNOWN && last_id != 0)
        tree->seen_to = last_id;
}

void tree_free(struct tree *tree)
{
    free(tree->members);
}
