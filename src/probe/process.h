/* What /proc says about one running process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The name by which a job's keeper is known among its ancestors. It is not buildguard's, so that
 * `pkill buildguard` leaves the keeper to clean up. */
#define KEEPER_NAME "guard-keeper"

struct process {
    pid_t pid;
    pid_t parent;
    char state; /* R, S, D, T, Z and so on */
    char name[16];
    uint32_t thread_count;
    uint64_t held_bytes; /* what only its exit would free: anonymous pages, page tables and swap */
    uint64_t swapped_bytes;
    uint64_t file_bytes; /* mapped pages that the kernel can drop */
    uint64_t resident_bytes;
};

/* False if it is gone, or if pid is only a thread's id. */
bool process_read(pid_t pid, struct process *process);

/* The nearest of pid and its ancestors that has this name, or 0. */
pid_t process_find_ancestor(pid_t pid, const char *name);

/* The few facts that are cheaper to read than a whole struct process. */
struct process_origin {
    pid_t parent;
    bool has_execed; /* if not, it began with its parent's pages, and may still share them */
    uint64_t start_ticks;
};

/* False if it is gone. */
bool process_read_origin(pid_t pid, struct process_origin *origin);

/* When it started, in clock ticks since boot, or UNKNOWN if it is gone. An exec leaves this as it
 * is, so it tells a process from a later one that was given the same id. */
uint64_t process_start_ticks(pid_t pid);

/* To the nanosecond, where /proc counts in ticks that a light process never fills. 0 if it is gone.
 */
uint64_t process_cpu_ns(pid_t pid);

struct process_times {
    uint64_t user_ms;
    uint64_t system_ms;
};

/* The same time, split in two, and only as exact as the kernel's ticks. 0 if it is gone. */
struct process_times process_read_times(pid_t pid);

/* False where /proc is missing or belongs to another PID namespace: its ids are then not ours. */
bool process_table_is_ours(void);

/* Calls visit for each process that /proc lists. */
void process_for_each(void (*visit)(pid_t pid, void *context), void *context);

/* Whether the kernel lists the children of a process, which needs CONFIG_PROC_CHILDREN. */
bool process_children_are_listed(void);

/* Calls visit for each child on those lists. One may be missed while another is ending. */
void process_for_each_child(const struct process *parent, void (*visit)(pid_t pid, void *context),
                            void *context);

/* The id that the kernel gave out last in our PID namespace, or UNKNOWN. */
uint64_t process_last_id(void);
