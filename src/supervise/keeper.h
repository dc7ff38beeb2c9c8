/* The keeper stands between a supervisor and its compiler for one attempt. A parent-death signal
 * would reach the driver but not cc1plus, so it takes a second process to clean up after a
 * supervisor that was killed outright. Each of the two cleans up if the other dies. */
#pragma once

#include "supervise/cleanup.h"
#include "supervise/output.h"

#include <stdint.h>
#include <sys/types.h>

struct keeper_task {
    const char *path;
    char *const *argv;
    const struct spool *spool;
    const struct scraps *scraps;
    bool restartable;
};

struct keeper_report {
    int wait_status;
    int start_error; /* errno if the compiler could not be started */
    bool was_killed; /* on our order, before it ended by itself */
    bool has_daemons;
    uint64_t max_rss_bytes;
};

struct keeper {
    pid_t pid;
    int socket_fd;
};

/* False, with errno set, if there is no process to be had. */
bool keeper_start(struct keeper *keeper, const struct keeper_task *task);

/* Has the signal sent to the compiler's whole tree. What outlives a short grace is killed. */
void keeper_signal(const struct keeper *keeper, int number);

/* Whether the attempt is over; if so it fills report and releases the keeper. Never waits. */
bool keeper_poll(struct keeper *keeper, const struct keeper_task *task,
                 struct keeper_report *report);
