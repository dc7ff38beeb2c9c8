#include "ledger/registration.h"

#include "base/number.h"
#include "ledger/futex.h"
#include "plan/limit.h"

#include <errno.h>

/* A waiter is rung when its turn comes. It wakes by itself only in case all who run are dead or
 * suspended, and to show that it is neither. */
#define WAITER_SLEEP_MS 500
/* A request that another decider has yet to take in is followed up sooner. */
#define PENDING_SLEEP_MS 25

static _Atomic uint32_t spare_doorbell;
static _Atomic uint32_t *volatile doorbell = &spare_doorbell;

void seat_wake(void)
{
    ++*doorbell; /* the signal itself ends a wait that has begun */
}

static struct decider decider_of(struct seat *seat)
{
    return (struct decider){&seat->ledger, seat->slot, seat->machine,
                            limit_cpus(seat->machine, seat->settings)};
}

static void publish(struct seat *seat)
{
    struct ledger_entry *shared = &seat->slot->entry;
    seat->entry.forecast_peak_bytes = shared->forecast_peak_bytes;
    seat->entry.wait_reason = shared->wait_reason;
    *shared = seat->entry;
    seat->slot->due_ms = monotonic_ms();
    ledger_extend_to(&seat->ledger, seat->slot); /* or damage could hide us from every decider */
}

enum seat_result seat_take(struct seat *seat)
{
    if (!ledger_open(&seat->ledger, seat->machine, seat->settings, LEDGER_CREATE))
        return SEAT_UNAVAILABLE;
    seat->slot = ledger_claim(&seat->ledger);
    if (!seat->slot) {
        enum seat_result result = errno == EAGAIN ? SEAT_ALL_TAKEN : SEAT_UNAVAILABLE;
        ledger_close(&seat->ledger);
        return result;
    }
    doorbell = &seat->slot->doorbell;
    seat->rings_heard = *doorbell;
    seat->entry.job.ticket = ++seat->ledger.file->last_ticket;
    return SEAT_TAKEN;
}

static void let_go(struct seat *seat)
{
    doorbell = &spare_doorbell;
    seat->slot = NULL;
    ledger_close(&seat->ledger);
}

/* Any other change of state is damage, or a decider that took us for the slot's dead last owner. */
static void obey(struct seat *seat)
{
    uint32_t shared = seat->slot->state;
    if (shared == JOB_RUNNING && seat->state == JOB_WAITING)
        seat->state = JOB_RUNNING;
    else if (shared == JOB_DYING && (seat->entry.job.flags & JOB_RESTARTABLE))
        seat->state = JOB_DYING;
    else if (shared != seat->state)
        seat->slot->state = seat->state;
}

void seat_queue(struct seat *seat)
{
    seat->state = seat->slot ? JOB_WAITING : JOB_RUNNING;
    if (!seat->slot)
        return;
    seat->slot->entry.wait_reason = WAIT_NONE;
    publish(seat);
    seat->slot->state = JOB_WAITING;
    struct decider decider = decider_of(seat);
    decision_request(&decider);
    obey(seat);
}

void seat_sync(struct seat *seat)
{
    if (seat->slot && !ledger_is_intact(&seat->ledger)) {
        let_go(seat);
        seat_take(seat);
    }
    if (!seat->slot) {
        if (seat->state == JOB_WAITING)
            seat->state = JOB_RUNNING;
        return;
    }
    publish(seat);
    obey(seat);
    struct decider decider = decider_of(seat);
    decision_if_due(&decider);
    obey(seat);
}

static uint64_t usual_sleep_ms(const struct seat *seat)
{
    if (seat->state == JOB_WAITING)
        return seat_is_held_back(seat) ? WAITER_SLEEP_MS : PENDING_SLEEP_MS;
    return min_u64(decision_interval_ms(&seat->ledger),
                   seat->ledger.file->dirty ? PENDING_SLEEP_MS : UNKNOWN);
}

uint64_t seat_announce_sleep(struct seat *seat, uint64_t max_ms)
{
    uint64_t length_ms = min_u64(max_ms, LEDGER_MAX_SLEEP_MS);
    if (seat->slot) {
        length_ms = min_u64(length_ms, usual_sleep_ms(seat));
        seat->slot->due_ms = monotonic_ms() + length_ms;
    }
    return length_ms;
}

void seat_sleep(struct seat *seat, uint64_t max_ms)
{
    uint64_t length_ms = seat_announce_sleep(seat, max_ms);
    /* An order given before rings_heard was read shows in the state. */
    if (!seat->slot || seat->slot->state == seat->state)
        doorbell_wait(doorbell, seat->rings_heard, length_ms);
    seat->rings_heard = *doorbell;
}

bool seat_is_held_back(const struct seat *seat)
{
    return seat->slot && seat->slot->entry.wait_reason != WAIT_NONE;
}

static bool another_is(const struct seat *seat, enum job_state state)
{
    for (size_t i = 0; seat->slot && i < ledger_extent(&seat->ledger); i++) {
        const struct ledger_slot *slot = &seat->ledger.file->slots[i];
        if (slot != seat->slot && slot->state == state)
            return true;
    }
    return false;
}

bool seat_others_run(const struct seat *seat)
{
    return another_is(seat, JOB_RUNNING) || another_is(seat, JOB_DYING);
}

void seat_leave(struct seat *seat)
{
    if (!seat->slot)
        return;
    seat->slot->state = 0;
    struct decider decider = decider_of(seat);
    if (another_is(seat, JOB_WAITING))
        decision_request(&decider);
    let_go(seat);
}
