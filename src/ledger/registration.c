#include "ledger/registration.h"

#include "base/log.h"
#include "base/number.h"
#include "ledger/decision.h"
#include "ledger/layout.h"
#include "plan/limit.h"
#include "probe/process.h"
#include "probe/slurm_step.h"

#include <errno.h>

/* A waiter is woken when its turn comes. It wakes by itself only in case all who run are dead or
 * suspended, and to show that it is neither. */
#define WAITER_SLEEP_MS 500
/* A request that another decider has yet to take in is followed up sooner. */
#define PENDING_SLEEP_MS 25
/* A longer silence between a launcher's jobs begins a new build. */
#define LAUNCHER_BUILD_GAP_MS 30000
#define LASTING_MEMORY_MS 600000
/* A Slurm step is measured this often, or less if that would take over a twentieth of a CPU. */
#define STEP_READING_MS 250
#define STEP_READING_DIVISOR 20

static _Atomic uint32_t spare_futex;
static _Atomic uint32_t *volatile own_futex = &spare_futex;

void registration_wake(void)
{
    ++*own_futex; /* the signal itself ends a wait that has begun */
}

static struct decider decider_of(struct registration *self)
{
    return (struct decider){&self->ledger, self->slot, self->machine,
                            limit_cpus(self->machine, self->settings, environ)};
}

static void request_decision(struct registration *self)
{
    struct decider decider = decider_of(self);
    decision_request(&decider);
}

static bool shares_cap(const struct policy_job *job, const struct policy_job *other)
{
    return job->cap_bytes == other->cap_bytes && job->cap_key == other->cap_key;
}

/* A reading goes through every process of the step, so one job takes it and the others copy it. */
static void update_cap_outside(struct registration *self)
{
    struct ledger_entry *own = &self->entry;
    uint64_t now_ms = monotonic_ms();
    if (!self->is_capped_by_slurm || now_ms < own->cap_outside_until_ms)
        return;
    for (size_t i = 0; i < ledger_extent(&self->ledger); i++) {
        const struct ledger_slot *slot = &self->ledger.file->slots[i];
        if (slot->state && shares_cap(&own->job, &slot->entry.job) &&
            now_ms < slot->entry.cap_outside_until_ms) {
            own->job.cap_outside_bytes = slot->entry.job.cap_outside_bytes;
            own->cap_outside_until_ms = slot->entry.cap_outside_until_ms;
            return;
        }
    }
    /* The others keep their figure meanwhile, and do not all take a reading at once. */
    if (own->cap_outside_until_ms)
        self->slot->entry.cap_outside_until_ms = now_ms + STEP_READING_MS;
    uint64_t began_ns = process_cpu_ns(getpid());
    own->job.cap_outside_bytes = slurm_step_outside_bytes();
    uint64_t cost_ms = sub_u64(process_cpu_ns(getpid()), began_ns) / 1000000;
    own->cap_outside_until_ms =
        monotonic_ms() + max_u64(STEP_READING_MS, cost_ms * STEP_READING_DIVISOR);
}

static void publish(struct registration *self)
{
    update_cap_outside(self);
    struct ledger_entry *shared = &self->slot->entry;
    self->entry.forecast_peak_bytes = shared->forecast_peak_bytes;
    self->entry.wait_reason = shared->wait_reason;
    self->entry.must_suspend = shared->must_suspend;
    *shared = self->entry;
    self->slot->due_ms = monotonic_ms();
    ledger_extend_to(&self->ledger, self->slot); /* or damage could hide us from every decider */
    if (self->in_launcher_build)
        self->ledger.file->launcher_active_ms = epoch_ms();
}

static int claim_slot(struct registration *self)
{
    self->slot = ledger_claim(&self->ledger);
    if (!self->slot) {
        int error = errno;
        ledger_close(&self->ledger);
        return error == EAGAIN ? -error : log_failure("lock a slot of", "the ledger", error);
    }
    own_futex = &self->slot->futex;
    self->wakeups_seen = *own_futex;
    self->entry.job.ticket = ++self->ledger.file->last_ticket;
    return 0;
}

int registration_open(struct registration *self)
{
    self->is_capped_by_slurm =
        limit_stated(self->machine, self->settings, environ).source == MEMORY_SOURCE_SLURM;
    int error = ledger_open(&self->ledger, self->machine, self->settings, LEDGER_CREATE);
    /* Short of descriptors, a supervisor would only be in the compiler's way. */
    if (error && error != -EMFILE && error != -ENFILE) {
        log_line("no ledger can be shared, so this job only makes way when memory runs out");
        error = ledger_open_private(&self->ledger);
    }
    return error ? error : claim_slot(self);
}

static void let_go(struct registration *self)
{
    own_futex = &spare_futex;
    self->slot = NULL;
    ledger_close(&self->ledger);
}

/* Any other change of state is damage, or a decider that took us for the slot's dead last owner. */
static void obey(struct registration *self)
{
    uint32_t shared = self->slot->state;
    if (shared == JOB_RUNNING && self->state == JOB_WAITING && !self->entry.is_paused)
        self->state = JOB_RUNNING;
    else if (shared == JOB_DYING && !self->entry.is_paused &&
             (self->entry.job.flags & JOB_RESTARTABLE))
        self->state = JOB_DYING;
    else if (shared != self->state)
        self->slot->state = self->state;
}

static void enter_queue(struct registration *self, bool is_paused)
{
    self->entry.is_paused = is_paused;
    self->state = self->slot || is_paused ? JOB_WAITING : JOB_RUNNING;
    if (!self->slot)
        return;
    self->slot->entry.wait_reason = is_paused ? WAIT_MEMORY : WAIT_NONE;
    publish(self);
    self->slot->state = JOB_WAITING;
    if (!is_paused || registration_view(self).room.other_waiting_count)
        request_decision(self);
    obey(self);
}

void registration_queue(struct registration *self)
{
    enter_queue(self, false);
}

void registration_pause(struct registration *self)
{
    enter_queue(self, true);
}

void registration_forbid_eviction(struct registration *self)
{
    self->entry.job.flags &= ~(uint32_t)JOB_RESTARTABLE;
    self->state = JOB_RUNNING;
    if (!self->slot)
        return;
    publish(self);
    self->slot->state = JOB_RUNNING;
    request_decision(self); /* another job may have to go instead */
}

void registration_sync(struct registration *self)
{
    if (self->slot && !ledger_is_intact(&self->ledger))
        let_go(self);
    if (!self->slot && registration_open(self) != 0) {
        if (self->state == JOB_WAITING && !self->entry.is_paused)
            self->state = JOB_RUNNING;
        return;
    }
    publish(self);
    obey(self);
    struct decider decider = decider_of(self);
    decision_if_due(&decider);
    obey(self);
}

void registration_note_start(struct registration *self)
{
    if (self->slot)
        self->slot->entry.job.started_ms = monotonic_ms();
}

bool registration_is_evicted(struct registration *self)
{
    if (self->slot)
        obey(self);
    return self->state == JOB_DYING;
}

static uint64_t usual_sleep_ms(const struct registration *self)
{
    if (self->state == JOB_WAITING)
        return self->slot->entry.wait_reason != WAIT_NONE ? WAITER_SLEEP_MS : PENDING_SLEEP_MS;
    return min_u64(decision_interval_ms(&self->ledger),
                   self->ledger.file->dirty ? PENDING_SLEEP_MS : UNKNOWN);
}

uint64_t registration_announce_sleep(struct registration *self, uint64_t max_ms)
{
    uint64_t length_ms = min_u64(max_ms, LEDGER_MAX_SLEEP_MS);
    if (self->slot) {
        length_ms = min_u64(length_ms, usual_sleep_ms(self));
        self->slot->due_ms = monotonic_ms() + length_ms;
    }
    return length_ms;
}

void registration_sleep(struct registration *self, uint64_t max_ms)
{
    uint64_t length_ms = registration_announce_sleep(self, max_ms);
    /* An order given before wakeups_seen was read shows in the state. */
    if (!self->slot || self->slot->state == self->state)
        futex_wait(own_futex, self->wakeups_seen, length_ms);
    self->wakeups_seen = *own_futex;
}

struct ledger_view registration_view(const struct registration *self)
{
    struct ledger_view view = {.room.headroom_bytes = UNKNOWN};
    if (!self->slot)
        return view;
    const struct ledger_file *file = self->ledger.file;
    view.wait_reason = (enum wait_reason)self->slot->entry.wait_reason;
    view.must_suspend = self->slot->entry.must_suspend;
    view.room.headroom_bytes = file->headroom_bytes;
    view.interval_ms = decision_interval_ms(&self->ledger);
    if (monotonic_ms() - file->lasting_ms < LASTING_MEMORY_MS)
        view.lasting_bytes = file->lasting_bytes;
    for (size_t i = 0; i < ledger_extent(&self->ledger); i++) {
        const struct ledger_slot *slot = &file->slots[i];
        uint32_t state = slot == self->slot ? 0 : slot->state;
        view.room.other_waiting_count += state == JOB_WAITING && !slot->entry.is_paused;
        if (state != JOB_RUNNING && state != JOB_DYING)
            continue;
        view.room.other_running_count++;
        job_room_count_growth(&view.room, &self->entry.job, &slot->entry.job);
        if (shares_cap(&self->entry.job, &slot->entry.job))
            view.room.other_capped_bytes =
                add_u64(view.room.other_capped_bytes, slot->entry.job.held_bytes);
    }
    return view;
}

void registration_count_restart(struct registration *self)
{
    if (self->slot)
        self->ledger.file->restart_total++;
}

void registration_count_spill(struct registration *self)
{
    if (self->slot)
        self->ledger.file->spill_total++;
}

void registration_count_kernel_kill(struct registration *self)
{
    if (self->slot)
        self->ledger.file->kernel_kill_total++;
}

void registration_note_lasting(struct registration *self, uint64_t bytes)
{
    if (!self->slot)
        return;
    self->ledger.file->lasting_bytes = bytes;
    self->ledger.file->lasting_ms = monotonic_ms();
}

uint64_t registration_join_launcher_build(struct registration *self)
{
    struct ledger_file *file = self->ledger.file;
    uint64_t began_ms = file->launcher_build, active_ms = file->launcher_active_ms;
    uint64_t now_ms = epoch_ms();
    if (now_ms - max_u64(began_ms, active_ms) > LAUNCHER_BUILD_GAP_MS &&
        atomic_compare_exchange_strong(&file->launcher_build, &began_ms, now_ms))
        began_ms = now_ms;
    self->in_launcher_build = true;
    file->launcher_active_ms = now_ms;
    return began_ms;
}

void registration_close(struct registration *self)
{
    if (!self->slot)
        return;
    self->slot->state = 0;
    if (!self->entry.is_paused && registration_view(self).room.other_waiting_count)
        request_decision(self);
    let_go(self);
}
