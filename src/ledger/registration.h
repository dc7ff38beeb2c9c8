/* One job's slot in the ledger, as its owner uses it. A process may hold one.
 *
 * The owner keeps the true copy of its entry, so a ledger that is overwritten or removed is simply
 * joined anew. While that fails too, the job goes on unhindered. */
#pragma once

#include "ledger/ledger.h"
#include "policy/job_room.h"

struct registration {
    /* The owner sets these. */
    struct ledger_entry entry;
    struct machine *machine;
    const struct settings *settings;

    enum job_state state; /* the owner only reads it */

    struct ledger ledger;
    struct ledger_slot *slot; /* NULL without a ledger */
    uint32_t wakeups_seen;
    bool in_launcher_build;
    bool is_capped_by_slurm;
};

/* Claims a slot, without queueing yet. Returns 0 or a negative errno: -EAGAIN if all are taken. */
int registration_open(struct registration *registration);
void registration_close(struct registration *registration);

/* Queues the job, or queues it again in its old place, and asks for a decision. */
void registration_queue(struct registration *registration);

/* Tells the others that the job holds no memory, and does not want to start until it queues. */
void registration_pause(struct registration *registration);

/* From now on the job is never evicted, and an order to do so is void. */
void registration_forbid_eviction(struct registration *registration);

/* Publishes the entry, takes a decision if one is due, and brings state up to date with the
 * orders that were given. It touches no disk. */
void registration_sync(struct registration *registration);

/* Call it before an attempt begins. A job that is stopped before its first sample would otherwise
 * seem to be the youngest, and so the first victim, for as long as it stays stopped. */
void registration_note_start(struct registration *registration);

/* Whether an order to end the job has come, without waiting for the next sync. */
bool registration_is_evicted(struct registration *registration);

/* Sleeps until an order, registration_wake or the time for the next sync, but at most max_ms. */
void registration_sleep(struct registration *registration, uint64_t max_ms);

/* For an owner that sleeps on something else, and so hears no order: tells the others how long it
 * will be away, and returns that. */
uint64_t registration_announce_sleep(struct registration *registration, uint64_t max_ms);

/* Ends the present or next registration_sleep. Safe in a signal handler. */
void registration_wake(void);

/* What the ledger shows just now. */
struct ledger_view {
    enum wait_reason wait_reason; /* why the policy has refused this job since it last queued */
    bool must_suspend;
    struct job_room room;   /* its headroom is from the last decision */
    uint64_t interval_ms;   /* between decisions */
    uint64_t lasting_bytes; /* see registration_note_lasting; 0 once that is stale */
};

struct ledger_view registration_view(const struct registration *registration);

void registration_count_restart(struct registration *registration);
void registration_count_kernel_kill(struct registration *registration);
void registration_count_spill(struct registration *registration);

/* Notes memory outside the gate that did not go away, so that later jobs do not wait for it too. */
void registration_note_lasting(struct registration *registration, uint64_t bytes);

/* For a job that only a launcher started: when its build began, in milliseconds since 1970. */
uint64_t registration_join_launcher_build(struct registration *registration);
