/* Following a process that is not our child, through a pidfd. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct pidfd {
    pid_t pid;
    int fd;
};

bool pidfd_attach(struct pidfd *process, pid_t pid);

/* Waits as poll does. A zombie has ended: its parent may be too blocked to reap it. */
bool pidfd_has_ended(const struct pidfd *process, int timeout_ms);

/* Tells one program file from another; 0 once the process has ended. */
uint64_t pidfd_program_id(const struct pidfd *process);

/* A copy of its stderr, or -1. */
int pidfd_borrow_stderr(const struct pidfd *process);

/* How a process ended, by the text of its /proc/PID/stat; -1 if it has not, or that is NULL. */
int pidfd_parse_wait_status(const char *stat);

/* How it ended, or -1: before Linux 6.15, that is lost once its parent has reaped it. */
int pidfd_wait_status(const struct pidfd *process);
