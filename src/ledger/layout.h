/* The ledger's file, which only this folder may look into.
 *
 * Each slot is written by its owner alone, who holds a kernel lock on it, except for state and the
 * verdict, which are written by whoever decides. Nobody ever waits for a lock. */
#pragma once

#include "base/clock.h"
#include "ledger/ledger.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Raise it with any change to struct ledger_file. It is part of the file's name, as is the size,
 * so that releases and architectures with other layouts keep apart. */
#define LEDGER_VERSION 5

#define LEDGER_SLOTS POLICY_MAX_JOBS

struct ledger_slot {
    _Atomic uint32_t state;  /* 0 when free, else enum job_state */
    _Atomic uint32_t futex;  /* on which the owner sleeps; each wake-up adds 1 */
    _Atomic uint64_t due_ms; /* when the owner will next be heard from */
    struct ledger_entry entry;
};

struct ledger_file {
    _Atomic uint64_t magic;
    _Atomic uint64_t last_ticket;
    _Atomic uint32_t slot_extent; /* no slot from here on has ever been used */
    _Atomic uint32_t dirty;       /* something has changed since the last decision began */
    _Atomic uint64_t lease_ms;    /* when the present decider began, or 0 */
    _Atomic uint64_t decided_ms;
    _Atomic uint64_t headroom_bytes; /* at that decision */
    _Atomic uint32_t interval_ms;
    struct policy_state policy;

    /* Totals since the ledger was made. */
    _Atomic uint64_t restart_total;
    _Atomic uint64_t kernel_kill_total;
    _Atomic uint64_t spill_total;

    /* The build that jobs started by a launcher alone belong to. */
    _Atomic uint64_t launcher_build;
    _Atomic uint64_t launcher_active_ms;

    /* Memory outside the gate that a job last waited for in vain, and when. */
    _Atomic uint64_t lasting_bytes;
    _Atomic uint64_t lasting_ms;

    uint64_t family_used_ms[POLICY_MAX_FAMILIES];
    struct family families[POLICY_MAX_FAMILIES];
    struct ledger_slot slots[LEDGER_SLOTS];
};

static inline void futex_wake(_Atomic uint32_t *futex)
{
    ++*futex;
    syscall(SYS_futex, futex, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/* Returns at once if its value is no longer `seen`. */
static inline void futex_wait(_Atomic uint32_t *futex, uint32_t seen, uint64_t timeout_ms)
{
    struct timespec timeout = timespec_from_ms(timeout_ms);
    syscall(SYS_futex, futex, FUTEX_WAIT, seen, &timeout, NULL, 0);
}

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
