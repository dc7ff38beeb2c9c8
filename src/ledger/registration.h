/* One job's place in the ledger, as its owner uses it. A process may hold one.
 *
 * The owner keeps the true copy of its entry, so a ledger that is overwritten or removed is simply
 * joined anew. If that fails too, the seat goes on without one, and the job runs unhindered. */
#pragma once

#include "ledger/decision.h"

struct seat {
    struct ledger ledger;
    struct ledger_slot *slot; /* NULL without a ledger */
    struct ledger_entry entry;
    enum job_state state;
    uint32_t rings_heard;
    struct machine *machine;
    const struct settings *settings;
};

enum seat_result {
    SEAT_TAKEN,
    SEAT_ALL_TAKEN, /* try again later */
    SEAT_UNAVAILABLE,
};

/* Claims a slot, without queueing yet. entry, machine and settings must be set. */
enum seat_result seat_take(struct seat *seat);

/* Queues the job, or queues it again with its seniority, and asks for a decision. */
void seat_queue(struct seat *seat);

/* Publishes the entry, takes a decision if one is due, and brings state up to date with the
 * orders that were given. */
void seat_sync(struct seat *seat);

/* Sleeps until an order, seat_wake, or the time for the next seat_sync, but at most max_ms. */
void seat_sleep(struct seat *seat, uint64_t max_ms);

/* For an owner that sleeps on something else, and so hears no order: tells the others how long it
 * will be away, and returns that. */
uint64_t seat_announce_sleep(struct seat *seat, uint64_t max_ms);

/* Ends the present or next seat_sleep. Safe in a signal handler. */
void seat_wake(void);

/* Whether the policy has refused the job since it was last queued. */
bool seat_is_held_back(const struct seat *seat);

bool seat_others_run(const struct seat *seat);

void seat_leave(struct seat *seat);
