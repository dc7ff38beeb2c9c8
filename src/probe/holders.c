#include "probe/holders.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"

#include <dirent.h>
#include <string.h>

/* Ends a walk that reused process ids have turned into a circle. */
#define MAX_ANCESTORS 64

static uint64_t own_bytes_of(const struct process *process)
{
    struct process_origin origin;
    struct process parent;
    bool is_forked = process_read_origin(process->pid, &origin) && !origin.has_execed &&
                     process_read(process->parent, &parent);
    return sub_u64(process->held_bytes, is_forked ? parent.held_bytes : 0);
}

static char *read_cgroups_of(pid_t pid)
{
    AUTO_FREE char *dir = text_format("/proc/%d", pid);
    char *text = kernel_read(&(struct kernel){0}, dir, "cgroup");
    return text ? text : must(strdup(""));
}

uint64_t holders_ancestors_bytes(void)
{
    AUTO_FREE char *own_cgroups = read_cgroups_of(getpid());
    uint64_t bytes = 0;
    struct process process = {.parent = getppid()};
    for (int depth = 0; depth < MAX_ANCESTORS && process_read(process.parent, &process); depth++) {
        AUTO_FREE char *cgroups = read_cgroups_of(process.pid);
        if (strcmp(cgroups, own_cgroups) != 0)
            break;
        bytes += own_bytes_of(&process);
    }
    return bytes;
}

uint64_t holders_tmpfs_bytes(const struct machine *machine, const struct memory_bound *bound)
{
    if (!bound->dir)
        return kernel_read_key(&machine->kernel, "/proc", "meminfo", "Shmem");
    const char *key = bound->source == MEMORY_SOURCE_CGROUP_V2 ? "shmem" : "total_shmem";
    return kernel_read_key(&machine->kernel, bound->dir, "memory.stat", key);
}

static void add_holder(pid_t pid, void *context)
{
    struct holders *holders = context;
    struct process process;
    if (!process_read(pid, &process) || !process.held_bytes)
        return;
    holders->at = must(realloc(holders->at, (holders->count + 1) * sizeof *holders->at));
    holders->at[holders->count++] = (struct holder){
        .process = process, .own_bytes = own_bytes_of(&process), .cpu_ns = process_cpu_ns(pid)};
}

static void add_cgroup(struct holders *holders, const struct kernel *kernel, const char *dir)
{
    AUTO_FREE char *pids = kernel_read(kernel, dir, "cgroup.procs");
    for (char *rest = pids, *line; (line = strsep(&rest, "\n"));)
        if (number_parse(line) != UNKNOWN)
            add_holder((pid_t)number_parse(line), holders);
    DIR *listing = opendir(dir);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        AUTO_FREE char *below = text_format("%s/%s", dir, entry->d_name);
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
            add_cgroup(holders, kernel, below);
    }
    closedir(listing);
}

struct holders holders_read(const struct machine *machine, const struct memory_bound *bound)
{
    struct holders holders = {0};
    if (bound->dir)
        add_cgroup(&holders, &machine->kernel, bound->dir);
    else
        process_for_each(add_holder, &holders);
    return holders;
}

void holders_free(struct holders *holders)
{
    free(holders->at);
    *holders = (struct holders){0};
}

static struct holder *find_holder(const struct holders *holders, pid_t pid)
{
    for (size_t i = 0; i < holders->count; i++)
        if (holders->at[i].process.pid == pid)
            return &holders->at[i];
    return NULL;
}

static void mark_with_ancestors(const struct holders *holders, pid_t pid, bool is_active)
{
    struct holder *holder;
    for (int depth = 0; depth < MAX_ANCESTORS && (holder = find_holder(holders, pid)); depth++) {
        holder->is_active = is_active;
        pid = holder->process.parent;
    }
}

uint64_t holders_idle_bytes(struct holders *holders, const struct holders *earlier,
                            uint64_t max_cpu_ns, uint64_t used_bytes)
{
    const struct holder *self = find_holder(holders, getpid());
    for (size_t i = 0; i < holders->count; i++) {
        const struct holder *now = &holders->at[i];
        const struct holder *before = find_holder(earlier, now->process.pid);
        /* Other supervisors use the CPU only to watch, or to wait as we do. */
        if (self && strcmp(now->process.name, self->process.name) == 0)
            continue;
        if (!before || sub_u64(now->cpu_ns, before->cpu_ns) > max_cpu_ns ||
            now->own_bytes > before->own_bytes + MIB)
            mark_with_ancestors(holders, now->process.pid, true);
    }
    mark_with_ancestors(holders, getpid(), false);
    uint64_t idle_bytes = 0, active_bytes = 0;
    for (size_t i = 0; i < holders->count; i++)
        *(holders->at[i].is_active ? &active_bytes : &idle_bytes) += holders->at[i].own_bytes;
    return min_u64(idle_bytes, sub_u64(used_bytes, active_bytes));
}
