#include "probe/tree.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"

/* Past this many new ids, listing /proc is the cheaper way. */
#define MAX_NEW_IDS 4096
/* Deeper than any compiler's tree, yet an end to the search in one that forks without pause. */
#define MAX_LISTINGS 8
/* Less than this is not worth another read at each sample to see whether it is still shared. */
#define LEAST_INHERITED_BYTES MIB

static const struct tree_member *find_member(const struct tree *tree, pid_t pid)
{
    for (size_t i = 0; i < tree->member_count; i++)
        if (tree->members[i].process.pid == pid)
            return &tree->members[i];
    return NULL;
}

/* The kernel shows a shared page in both processes. Telling exactly which are still shared takes a
 * walk of the page tables, so those that the child began with are assumed to be, until it execs. */
static void leave_out_inherited(struct tree_member *member, const struct tree_member *parent)
{
    uint64_t parents_bytes = parent ? parent->process.held_bytes + parent->inherited_bytes : 0;
    uint64_t bytes =
        min_u64(member->inherited_bytes, min_u64(parents_bytes, member->process.held_bytes));
    member->inherited_bytes = bytes < LEAST_INHERITED_BYTES ? 0 : bytes;
    member->process.held_bytes -= member->inherited_bytes;
}

static bool is_in_reach(const struct tree *tree, pid_t pid)
{
    return tree->has_all_sessions || getsid(pid) == tree->session;
}

/* Reads a process and adds it, given its last reading. Its parent is checked every time, so an id
 * that was reused is never taken for ours. */
static void add_if_member(struct tree *tree, struct tree_member member)
{
    pid_t pid = member.process.pid;
    struct process_origin origin;
    if (pid != tree->root && !is_in_reach(tree, pid))
        return;
    if (member.inherited_bytes && (!process_read_origin(pid, &origin) || origin.has_execed))
        member.inherited_bytes = 0;
    struct process *process = &member.process;
    if (!process_read(pid, process) || (process->state == 'Z' && process->thread_count == 1))
        return;
    const struct tree_member *parent = find_member(tree, process->parent);
    if (pid != tree->root && !parent)
        return;
    leave_out_inherited(&member, parent);
    uint64_t used_ns = sub_u64(process_cpu_ns(pid), member.cpu_ns);
    member.cpu_ns += used_ns;
    tree->cpu_ns += used_ns;
    tree->members = must(realloc(tree->members, (tree->member_count + 1) * sizeof *tree->members));
    tree->members[tree->member_count++] = member;
}

/* Most ids belong to other jobs or to nobody, so the cheapest tests come first. */
static void examine(pid_t pid, void *context)
{
    struct tree *tree = context;
    struct process_origin origin;
    if (!find_member(tree, pid) && is_in_reach(tree, pid) && process_read_origin(pid, &origin) &&
        find_member(tree, origin.parent))
        add_if_member(tree,
                      (struct tree_member){.process.pid = pid,
                                           .inherited_bytes = origin.has_execed ? 0 : UNKNOWN});
}

static void examine_children(struct tree *tree)
{
    /* The list grows, and moves, as children are found. */
    for (size_t i = 0; i < tree->member_count; i++) {
        struct process parent = tree->members[i].process;
        process_for_each_child(&parent, examine, tree);
    }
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

/* Each id is examined at two looks, since a fork takes its id before /proc shows it. */
static void examine_new_ids(struct tree *tree)
{
    uint64_t last_id = process_last_id();
    if (last_id < tree->checked_to || last_id - tree->checked_to > MAX_NEW_IDS)
        examine_all(tree); /* the ids have wrapped around, or the last is UNKNOWN */
    else
        for (uint64_t id = tree->checked_to + 1; id <= last_id; id++)
            examine((pid_t)id, tree);
    tree->checked_to = tree->seen_to;
    tree->seen_to = known_or(last_id, tree->seen_to);
}

void tree_init(struct tree *tree, pid_t root)
{
    *tree = (struct tree){
        .root = root,
        .session = getsid(root),
        .has_child_lists = process_children_are_listed(),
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
        add_if_member(tree, (struct tree_member){.process.pid = tree->root});
    for (size_t i = 0; i < earlier_count; i++)
        add_if_member(tree, earlier[i]);

    if (thorough)
        examine_all(tree);
    else if (tree->has_child_lists)
        examine_children(tree);
    else
        examine_new_ids(tree);
}

void tree_free(struct tree *tree)
{
    free(tree->members);
}
