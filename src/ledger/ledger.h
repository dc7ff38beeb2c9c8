/* The ledger: a mapped file through which the supervisors under one memory limit see one another.
 *
 * Each slot is written by its owner alone, who holds a kernel lock on it, except for state and the
 * verdict, which are written by whoever decides. Nobody ever waits for a lock. */
#pragma once

#include "plan/settings.h"
#include "policy/policy.h"
#include "probe/machine.h"

#include <stdatomic.h>

#define LEDGER_SLOTS POLICY_MAX_JOBS
#define LEDGER_MAX_SLEEP_MS UINT64_C(2000) /* no owner sleeps longer at a time */
#define LEDGER_OVERDUE_MS 2000             /* a loaded machine can delay an owner by a second */

/* What readers may copy out of a slot. The texts may be cut, or hold any bytes. */
struct ledger_entry {
    struct policy_job job;
    uint64_t swapped_bytes;
    uint64_t forecast_peak_bytes;
    uint32_t wait_reason; /* enum wait_reason */
    char compiler[24];
    char file[96]; /* the end of the source's path, or of the output's for a link */
};

struct ledger_slot {
    _Atomic uint32_t state;    /* 0 when free, else enum job_state */
    _Atomic uint32_t doorbell; /* the futex on which the owner sleeps */
    _Atomic uint64_t due_ms;   /* when the owner will next be heard from */
    struct ledger_entry entry;
};

struct ledger_file {
    _Atomic uint64_t magic;
    _Atomic uint64_t last_ticket;
    _Atomic uint32_t slot_extent; /* no slot from here on has ever been used */
    _Atomic uint32_t dirty;       /* something has changed since the last decision began */
    _Atomic uint64_t lease_ms;    /* when the present decider began, or 0 */
    _Atomic uint64_t decided_ms;
    _Atomic uint32_t interval_ms;
    struct policy_state policy;

    /* Totals since the ledger was made. */
    _Atomic uint64_t restart_total;
    _Atomic uint64_t kernel_kill_total;

    /* The build that jobs started by a launcher alone belong to. */
    _Atomic uint64_t launcher_build;
    _Atomic uint64_t launcher_active_ms;

    uint64_t family_used_ms[POLICY_MAX_FAMILIES];
    struct family families[POLICY_MAX_FAMILIES];
    struct ledger_slot slots[LEDGER_SLOTS];
};

struct ledger {
    int fd;
    struct ledger_file *file;
};

enum ledger_mode {
    LEDGER_EXISTING, /* for onlookers: fails rather than make anything */
    LEDGER_CREATE,
};

/* Opens the ledger of this user under the machine's lowest limit. A process may have one open. */
bool ledger_open(struct ledger *ledger, const struct machine *machine,
                 const struct settings *settings, enum ledger_mode mode);
void ledger_close(struct ledger *ledger);

/* Opens in turn each ledger of this user, whatever its limit. */
void ledger_for_each(const struct settings *settings,
                     void (*visit)(const struct ledger *ledger, void *context), void *context);

/* False once the file has been overwritten, cut short or removed. */
bool ledger_is_intact(const struct ledger *ledger);

/* How many slots, from the first, may be in use. */
size_t ledger_extent(const struct ledger *ledger);

/* Raises the extent, if need be, to take in the slot. */
void ledger_extend_to(struct ledger *ledger, const struct ledger_slot *slot);

/* Locks a free slot and returns it emptied, or NULL, with errno EAGAIN if all are taken. It stays
 * hidden from others until its state is set. Closing the ledger, or dying, frees it. */
struct ledger_slot *ledger_claim(struct ledger *ledger);

/* Whether another process holds the slot's lock. */
bool ledger_slot_is_held(const struct ledger *ledger, const struct ledger_slot *slot);

/* Whether the slot's owner has been silent for too long: it is suspended, or dead. */
bool ledger_slot_is_overdue(const struct ledger_slot *slot, uint64_t now_ms);

/* Copies the jobs whose supervisors live, oldest first, with their texts NUL-terminated. The
 * caller frees the result. */
struct ledger_entry *ledger_list(const struct ledger *ledger, size_t *count);
