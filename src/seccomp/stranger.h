/* Following a process that is not our child, through a pidfd. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct stranger {
    pid_t pid;
    int fd;
};

bool stranger_open(struct stranger *stranger, pid_t pid);

/* Waits as poll does. A zombie has ended: its parent may be too blocked to reap it. */
bool stranger_has_ended(const struct stranger *stranger, int timeout_ms);

/* Tells one program file from another; 0 once the process has ended. */
uint64_t stranger_program_id(const struct stranger *stranger);

/* A copy of its stderr, or -1. */
int stranger_borrow_stderr(const struct stranger *stranger);

/* How it ended, or -1: before Linux 6.15, that is lost once its parent has reaped it. */
int stranger_wait_status(const struct stranger *stranger);
