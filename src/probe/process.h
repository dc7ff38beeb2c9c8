/* What /proc says about one running process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process {
    pid_t pid;
    pid_t parent;
    char state; /* R, S, D, T, Z and so on */
    char name[16];
    uint32_t thread_count;
    uint64_t held_bytes; /* what only its exit would free: anonymous pages, page tables and swap */
    uint64_t swapped_bytes;
    uint64_t file_bytes; /* mapped pages that the kernel can drop */
};

/* False if it is gone, or if pid is only a thread's id. */
bool process_read(pid_t pid, struct process *process);

/* When it started, in clock ticks since boot, or UNKNOWN if it is gone. An exec leaves this as it
 * is, so it tells a process from a later one that was given the same id. */
uint64_t process_start_ticks(pid_t pid);

/* To the nanosecond, where /proc counts in ticks that a light process never fills. 0 if it is gone.
 */
uint64_t process_cpu_ns(pid_t pid);

/* False where /proc is missing or belongs to another PID namespace: its ids are then not ours. */
bool process_table_is_ours(void);

/* Calls visit for each process that /proc lists. */
void process_for_each(void (*visit)(pid_t pid, void *context), void *context);
