#include "supervise/diagnosis.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "plan/explain.h"
#include "probe/process.h"

#include <string.h>

static void keep_if_larger(pid_t pid, void *context)
{
    struct process process, *largest = context;
    if (process_read(pid, &process) && process.held_bytes > largest->held_bytes)
        *largest = process;
}

static struct process largest_process(const struct machine *machine,
                                      const struct memory_bound *bound)
{
    struct process largest = {0};
    if (!bound->dir) {
        process_for_each(keep_if_larger, &largest);
        return largest;
    }
    AUTO_FREE char *pids =
        kernel_read(&machine->kernel, machine->cgroups.memory.dir, "cgroup.procs");
    for (char *rest = pids, *line; (line = strsep(&rest, "\n"));)
        if (number_parse(line) != UNKNOWN)
            keep_if_larger((pid_t)number_parse(line), &largest);
    return largest;
}

static uint64_t tmpfs_bytes(const struct machine *machine, const struct memory_bound *bound)
{
    if (!bound->dir)
        return kernel_read_key(&machine->kernel, "/proc", "meminfo", "Shmem");
    const char *key = bound->source == MEMORY_SOURCE_CGROUP_V2 ? "shmem" : "total_shmem";
    return kernel_read_key(&machine->kernel, bound->dir, "memory.stat", key);
}

static char *describe_others(const struct machine *machine, const struct memory_bound *bound)
{
    struct process largest = largest_process(machine, bound);
    uint64_t held_bytes = bound->limit_bytes == UNKNOWN
                              ? UNKNOWN
                              : sub_u64(bound->limit_bytes, bound->headroom_bytes);
    return text_format("Everything else holds %s (tmpfs: %s; largest process: %s, pid %d, %s).",
                       SIZE_TEXT(held_bytes), SIZE_TEXT(tmpfs_bytes(machine, bound)), largest.name,
                       largest.pid, SIZE_TEXT(largest.held_bytes));
}

char *diagnosis_write(const struct job *job, uint64_t peak_bytes, const struct machine *machine,
                      bool ran_alone)
{
    const struct memory_bound *bound = memory_tightest(&machine->memory);
    AUTO_FREE char *source = explain_bound(bound);
    AUTO_FREE char *others = describe_others(machine, bound);
    const char *advice = job->is_nvcc ? "compile for fewer GPU architectures"
                                      : "lower -O or -g for this file, or split it";
    return text_format(
        "%s ran out of memory %s: the kernel killed %s at %s, under a limit of %s (%s). %s "
        "Try to %sraise the limit, free memory, add swap, or %s.%s",
        job->file, ran_alone ? "even with no other job running" : "and cannot be restarted",
        job->compiler, SIZE_TEXT(peak_bytes), SIZE_TEXT(bound->limit_bytes), source, others,
        ran_alone ? "" : "run fewer jobs, ", advice,
        bound->dir ? ""
                   : " If a limit applies that cannot be seen from here, state it with --memory.");
}
