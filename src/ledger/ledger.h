/* The ledger: a mapped file through which the supervisors under one memory limit see one another.
 * This header is for those who only look. A job takes part through registration.h. */
#pragma once

#include "plan/settings.h"
#include "policy/policy.h"
#include "probe/machine.h"

#define LEDGER_MAX_SLEEP_MS UINT64_C(2000) /* no owner of a slot sleeps longer at a time */
#define LEDGER_OVERDUE_MS 2000             /* a loaded machine can delay an owner by a second */

/* One job as others see it. The texts may be cut, or hold any bytes. */
struct ledger_entry {
    struct policy_job job;
    uint64_t cap_outside_until_ms; /* how long job.cap_outside_bytes is good for */
    uint64_t forecast_peak_bytes;
    uint32_t wait_reason; /* enum wait_reason */
    uint32_t must_suspend;
    uint32_t is_paused; /* it is in the queue, but does not want to start yet */
    char compiler[24];
    char file[96];  /* the end of the source's path, or of the output's for a link */
    char stage[48]; /* of nvcc; else empty */
};

struct ledger {
    int fd;                   /* -1 for a private ledger */
    struct ledger_file *file; /* see layout.h */
};

enum ledger_mode {
    LEDGER_EXISTING, /* for onlookers: fails rather than make anything */
    LEDGER_CREATE,
};

/* Opens the ledger of this user under the machine's lowest limit. A process may have one open.
 * Returns 0, or a negative errno once it has logged the path. */
int ledger_open(struct ledger *ledger, const struct machine *machine,
                const struct settings *settings, enum ledger_mode mode);

/* A ledger in this process's own memory, for a job that can write nowhere. */
int ledger_open_private(struct ledger *ledger);
void ledger_close(struct ledger *ledger);

/* Opens in turn each ledger of this user, whatever its limit. */
void ledger_for_each(const struct settings *settings,
                     void (*visit)(const struct ledger *ledger, void *context), void *context);

/* Copies the jobs whose supervisors live, oldest first, with their texts NUL-terminated. The
 * caller frees the result. */
struct ledger_entry *ledger_list(const struct ledger *ledger, size_t *count);

/* Since the ledger was made. */
struct ledger_totals {
    uint64_t restart_count;
    uint64_t kernel_kill_count;
    uint64_t spill_count;
};

struct ledger_totals ledger_read_totals(const struct ledger *ledger);
