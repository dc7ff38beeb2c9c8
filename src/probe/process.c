#include "probe/process.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "probe/kernel.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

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
    };
    process->held_bytes = anonymous_bytes + figure(status, "VmPTE") + process->swapped_bytes;
    sscanf(status, "Name:\t%15[^\n]", process->name);
    return true;
}

uint64_t process_start_ticks(pid_t pid)
{
    enum { NAME_FIELD = 2, START_FIELD = 22 };
    char dir[32];
    snprintf(dir, sizeof dir, "/proc/%d", pid);
    AUTO_FREE char *stat = kernel_read(&(struct kernel){0}, dir, "stat");
    /* The name may itself hold blanks and parentheses. */
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (int field = NAME_FIELD; at && field < START_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? number_scan(&at) : UNKNOWN;
}

uint64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

bool process_table_is_ours(void)
{
    char self[32] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 &&
           number_parse(self) == (uint64_t)getpid();
}

void process_for_each(void (*visit)(pid_t pid, void *context), void *context)
{
    DIR *listing = opendir("/proc");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        uint64_t pid = number_parse(entry->d_name);
        if (pid != UNKNOWN)
            visit((pid_t)pid, context);
    }
    closedir(listing);
}
