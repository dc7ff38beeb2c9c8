#include "probe/process.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "probe/kernel.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_NAME = 2,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_START = 22
};
#define PF_FORKNOEXEC 0x40
/* Ends a walk that reused process ids have turned into a circle. */
#define MAX_ANCESTORS 256

static uint64_t figure(const char *status, const char *key)
{
    return known_or(number_by_key(status, key), 0);
}

bool process_read(pid_t pid, struct process *process)
{
    char dir[32];
    snprintf(dir, sizeof dir, "/proc/%d", pid);
    AUTO_FREE char *status = kernel_read(&(struct kernel){0}, dir, "status");
    if (number_by_key(status, "Tgid") != (uint64_t)pid)
        return false;
    /* gVisor has no RssAnon. */
    uint64_t anonymous_bytes = known_or(number_by_key(status, "RssAnon"), figure(status, "VmRSS"));
    const char *state = strstr(status, "\nState:\t");
    *process = (struct process){
        .pid = pid,
        .parent = (pid_t)figure(status, "PPid"),
        .state = *(state ? state + strlen("\nState:\t") : "?"),
        .thread_count = (uint32_t)max_u64(1, figure(status, "Threads")),
        .swapped_bytes = figure(status, "VmSwap"),
        .file_bytes = figure(status, "RssFile"),
        .resident_bytes = figure(status, "VmRSS"),
    };
    process->held_bytes = anonymous_bytes + figure(status, "VmPTE") + process->swapped_bytes;
    sscanf(status, "Name:\t%15[^\n]", process->name);
    return true;
}

pid_t process_find_ancestor(pid_t pid, const char *name)
{
    struct process process = {.parent = pid};
    for (int depth = 0; depth < MAX_ANCESTORS && process_read(process.parent, &process); depth++)
        if (strcmp(process.name, name) == 0)
            return process_table_is_ours() ? process.pid : 0;
    return 0;
}

static uint64_t stat_field(const char *stat, int number)
{
    /* The name may itself hold blanks and parentheses. */
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (int field = STAT_NAME; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? number_scan(&at) : UNKNOWN;
}

bool process_read_origin(pid_t pid, struct process_origin *origin)
{
    char dir[32];
    snprintf(dir, sizeof dir, "/proc/%d", pid);
    AUTO_FREE char *stat = kernel_read(&(struct kernel){0}, dir, "stat");
    *origin = (struct process_origin){
        .parent = (pid_t)known_or(stat_field(stat, STAT_PARENT), 0),
        .has_execed = !(known_or(stat_field(stat, STAT_FLAGS), 0) & PF_FORKNOEXEC),
        .start_ticks = stat_field(stat, STAT_START),
    };
    return origin->start_ticks != UNKNOWN;
}

uint64_t process_start_ticks(pid_t pid)
{
    struct process_origin origin;
    return process_read_origin(pid, &origin) ? origin.start_ticks : UNKNOWN;
}

uint64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

struct process_times process_read_times(pid_t pid)
{
    char dir[32];
    snprintf(dir, sizeof dir, "/proc/%d", pid);
    AUTO_FREE char *stat = kernel_read(&(struct kernel){0}, dir, "stat");
    uint64_t tick_ms = 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
    return (struct process_times){known_or(stat_field(stat, STAT_USER_TICKS), 0) * tick_ms,
                                  known_or(stat_field(stat, STAT_SYSTEM_TICKS), 0) * tick_ms};
}

bool process_table_is_ours(void)
{
    char self[32] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 &&
           number_parse(self) == (uint64_t)getpid();
}

static void for_each_id_in(const char *dir, void (*visit)(pid_t pid, void *context), void *context)
{
    DIR *listing = opendir(dir);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        uint64_t pid = number_parse(entry->d_name);
        if (pid != UNKNOWN)
            visit((pid_t)pid, context);
    }
    closedir(listing);
}

void process_for_each(void (*visit)(pid_t pid, void *context), void *context)
{
    for_each_id_in("/proc", visit, context);
}

bool process_children_are_listed(void)
{
    return access("/proc/thread-self/children", R_OK) == 0;
}

struct child_search {
    char task_dir[32];
    void (*visit)(pid_t pid, void *context);
    void *context;
};

static void visit_children_of_thread(pid_t thread, void *context)
{
    const struct child_search *search = context;
    char name[32];
    snprintf(name, sizeof name, "%d/children", thread);
    AUTO_FREE char *list = kernel_read(&(struct kernel){0}, search->task_dir, name);
    uint64_t child;
    for (const char *rest = list; rest && (child = number_scan(&rest)) != UNKNOWN;)
        search->visit((pid_t)child, search->context);
}

void process_for_each_child(const struct process *parent, void (*visit)(pid_t pid, void *context),
                            void *context)
{
    struct child_search search = {.visit = visit, .context = context};
    snprintf(search.task_dir, sizeof search.task_dir, "/proc/%d/task", parent->pid);
    if (parent->thread_count == 1)
        visit_children_of_thread(parent->pid, &search);
    else
        for_each_id_in(search.task_dir, visit_children_of_thread, &search);
}

uint64_t process_last_id(void)
{
    /* LXCFS mounts a file of its own here, with an id from the host's namespace. */
    AUTO_CLOSE int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct statfs filesystem;
    char text[128] = "";
    if (fd < 0 || fstatfs(fd, &filesystem) != 0 || filesystem.f_type != PROC_SUPER_MAGIC ||
        read(fd, text, sizeof text - 1) <= 0)
        return UNKNOWN;
    uint64_t id = number_parse(strrchr(text, ' '));
    return id ? id : UNKNOWN; /* a sandbox that makes the file up gives 0 */
}
