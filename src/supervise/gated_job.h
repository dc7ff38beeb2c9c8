/* A job's stay in the gate, whoever runs its processes: its seat, its history and its journal. */
#pragma once

#include "ledger/registration.h"
#include "store/journal.h"
#include "supervise/sampler.h"
#include "tools/job.h"

struct tenant {
    const struct job *job;
    struct machine machine;
    char *state_dir;
    struct seat seat;
    struct journal journal;
    struct tracker tracker;
    struct journal_attempt attempt; /* the last one that ended */
    bool in_launcher_build;
    uint64_t journalled_peak_bytes;
};

/* Says whether to stop waiting. */
typedef bool tenant_cancelled(void *context);

/* Takes a seat, waiting for one if the ledger is full. False if the gate cannot be had or the wait
 * was cancelled; there is then nothing to leave. The tenant must not move afterwards. */
bool tenant_enter(struct tenant *tenant, const struct job *job, const struct settings *settings,
                  tenant_cancelled *cancelled, void *context);

/* Queues, and returns true once admitted, or false once cancelled. */
bool tenant_await_turn(struct tenant *tenant, tenant_cancelled *cancelled, void *context);

void tenant_begin_attempt(struct tenant *tenant, pid_t root, bool root_is_keeper);

/* Sleeps until there is something to do, or for max_ms; seat_wake ends it early. */
void tenant_rest(struct tenant *tenant, uint64_t max_ms);

/* Samples the job and publishes it. Afterwards seat.state is JOB_DYING if it is to be evicted. */
void tenant_watch(struct tenant *tenant);

/* max_rss_bytes is from wait4, or 0. */
void tenant_end_attempt(struct tenant *tenant, uint64_t max_rss_bytes);

/* Notes that the last attempt was cut short, so that the next is admitted with what it showed. */
void tenant_restart(struct tenant *tenant, const char *reason);

void tenant_count_kernel_kill(struct tenant *tenant);

/* Frees the seat. With learn, the last attempt's curve goes into history. */
void tenant_leave(struct tenant *tenant, const struct journal_ending *ending, bool learn);
