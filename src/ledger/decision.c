#include "ledger/decision.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "ledger/layout.h"
#include "policy/budget.h"

/* A decision takes well under a millisecond. One that outlasts its lease belongs to a process that
 * is dead, suspended or waiting for a CPU, and is taken over: two deciders at once can at worst
 * admit a job too many, which eviction mends. Near the limit the lease is short, as an eviction may
 * be due.
 */
#define MIN_LEASE_MS 8
#define MAX_LEASE_MS 100
/* An owner this late may be dead, which is worth a system call to find out. */
#define SUSPECT_MS 50
/* Bounds the work that one supervisor does for the others; the next one to wake carries on. */
#define MAX_ROUNDS 4
#define MIN_INTERVAL_MS 1
#define MAX_INTERVAL_MS 1000

struct seen_slot {
    uint64_t ticket;
    uint32_t state;
    struct ledger_slot *slot;
};

uint64_t decision_interval_ms(const struct ledger *ledger)
{
    return max_u64(MIN_INTERVAL_MS, min_u64(ledger->file->interval_ms, MAX_INTERVAL_MS));
}

static bool free_if_dead(const struct decider *decider, struct ledger_slot *slot, uint32_t state)
{
    if (slot == decider->own_slot || ledger_slot_is_held(decider->ledger, slot))
        return false;
    atomic_compare_exchange_strong(&slot->state, &state, 0);
    return true;
}

static int by_ticket(const void *first, const void *second)
{
    const struct seen_slot *a = first, *b = second;
    return (a->ticket > b->ticket) - (a->ticket < b->ticket);
}

static size_t list_slots(const struct decider *decider, size_t extent, struct seen_slot *seen)
{
    uint64_t now_ms = monotonic_ms();
    size_t count = 0;
    for (size_t i = 0; i < extent; i++) {
        struct ledger_slot *slot = &decider->ledger->file->slots[i];
        uint32_t state = slot->state;
        if (state < JOB_WAITING || state > JOB_DYING)
            continue;
        bool suspect =
            now_ms > add_u64(slot->due_ms, SUSPECT_MS) || ledger_slot_is_overdue(slot, now_ms);
        if (!suspect || !free_if_dead(decider, slot, state))
            seen[count++] = (struct seen_slot){slot->entry.job.ticket, state, slot};
    }
    qsort(seen, count, sizeof *seen, by_ticket);
    return count;
}

static struct policy_job copy_job(const struct seen_slot *seen, uint64_t now_ms)
{
    struct policy_job job = seen->slot->entry.job;
    job.state = seen->state;
    if (seen->slot->entry.is_paused || ledger_slot_is_overdue(seen->slot, now_ms))
        job.flags |= JOB_STOPPED;
    if (job.state != JOB_WAITING && !job.sampled_ms) { /* admitted, and not yet sampled */
        job.started_ms = job.started_ms ? job.started_ms : now_ms;
        job.sampled_ms = now_ms;
    }
    return job;
}

static size_t copy_families(const struct ledger_file *file, struct family *families)
{
    size_t count = 0;
    for (size_t i = 0; i < POLICY_MAX_FAMILIES; i++)
        if (file->family_used_ms[i])
            families[count++] = file->families[i];
    return count;
}

static void deliver(const struct decider *decider, const struct seen_slot *seen,
                    const struct policy_verdict *verdict, uint64_t next_decision_ms)
{
    struct ledger_slot *slot = seen->slot;
    uint32_t state = seen->state;
    if (slot->entry.job.ticket != seen->ticket || slot->entry.is_paused)
        return;
    slot->entry.forecast_peak_bytes = verdict->forecast_peak_bytes;
    slot->entry.wait_reason = verdict->wait_reason;
    bool has_news = slot->entry.must_suspend != verdict->must_suspend;
    slot->entry.must_suspend = verdict->must_suspend;
    bool wake = false;
    if (verdict->order == ORDER_START && state == JOB_WAITING) {
        if (free_if_dead(decider, slot, state))
            decider->ledger->file->dirty = true;
        else
            wake = atomic_compare_exchange_strong(&slot->state, &state, JOB_RUNNING);
    } else if (verdict->order == ORDER_EVICT && state == JOB_RUNNING) {
        wake = atomic_compare_exchange_strong(&slot->state, &state, JOB_DYING);
    } else if (state == JOB_RUNNING) {
        /* It went to sleep when there was more room, and its figures would grow stale. */
        wake = has_news || slot->due_ms > next_decision_ms + decision_interval_ms(decider->ledger);
    }
    if (wake && slot != decider->own_slot)
        futex_wake(&slot->futex);
}

static void decide(const struct decider *decider)
{
    struct ledger_file *file = decider->ledger->file;
    size_t extent = ledger_extent(decider->ledger);
    AUTO_FREE struct seen_slot *seen = must(malloc((extent + 1) * sizeof *seen));
    size_t count = list_slots(decider, extent, seen);
    if (count == 0)
        return;
    AUTO_FREE struct policy_job *jobs = must(malloc(count * sizeof *jobs));
    AUTO_FREE struct policy_verdict *verdicts = must(calloc(count, sizeof *verdicts));
    AUTO_FREE struct family *families = must(malloc(sizeof file->families));
    uint64_t now_ms = monotonic_ms();
    for (size_t i = 0; i < count; i++)
        jobs[i] = copy_job(&seen[i], now_ms);

    struct machine *machine = decider->machine;
    machine_refresh(machine);
    struct policy_view view = {
        .now_ms = monotonic_ms(),
        .limit_bytes = memory_lowest(&machine->memory)->limit_bytes,
        .headroom_bytes = memory_sure_headroom_bytes(&machine->memory),
        .free_pids = machine->free_pids,
        .cpus = decider->cpus,
        .hardware_cpus = known_or(machine->cpus.affinity_count, 0),
        .stall_us = memory_stall_us(&machine->kernel, &machine->cgroups.memory),
        .jobs = jobs,
        .job_count = count,
        .families = families,
        .family_count = copy_families(file, families),
    };
    outgrown_drop_records(jobs, count, view.limit_bytes);
    struct policy_state state = file->policy;
    uint32_t interval_ms = policy_decide(&view, &state, verdicts);
    /* If we lost the CPU meanwhile, another may have decided on newer figures. */
    uint64_t latest_ms = file->decided_ms;
    if (latest_ms > view.now_ms && latest_ms <= monotonic_ms()) {
        file->dirty = true;
        return;
    }
    file->decided_ms = view.now_ms;
    file->interval_ms = interval_ms;
    file->policy = state;
    file->headroom_bytes = budget_machine_headroom_bytes(&view);
    for (size_t i = 0; i < count; i++)
        deliver(decider, &seen[i], &verdicts[i],
                view.now_ms + decision_interval_ms(decider->ledger));
}

void decision_request(const struct decider *decider)
{
    struct ledger_file *file = decider->ledger->file;
    uint64_t length_ms =
        max_u64(MIN_LEASE_MS, min_u64(decision_interval_ms(decider->ledger), MAX_LEASE_MS));
    file->dirty = true;
    for (int round = 0; round < MAX_ROUNDS && file->dirty; round++) {
        uint64_t lease_ms = file->lease_ms, now_ms = monotonic_ms();
        if ((lease_ms && now_ms - lease_ms < length_ms) ||
            !atomic_compare_exchange_strong(&file->lease_ms, &lease_ms, now_ms))
            return;
        file->dirty = false;
        decide(decider);
        atomic_compare_exchange_strong(&file->lease_ms, &now_ms, 0);
    }
}

void decision_if_due(const struct decider *decider)
{
    const struct ledger_file *file = decider->ledger->file;
    uint64_t decided_ms = file->decided_ms;
    if (file->dirty || monotonic_ms() - decided_ms >= decision_interval_ms(decider->ledger))
        decision_request(decider);
}
