/* evict-at-random SEED WITHIN_MS: until its stdin is closed, it orders the eviction of each job in
 * the caller's ledger at a random moment in its first WITHIN_MS, as a short memory would. The job
 * is then left to finish, or every other time is evicted once more. */
#include "../unit/rng.h"
#include "base/number.h"
#include "ledger/layout.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

struct victim {
    uint64_t ticket;
    uint64_t evictions_left;
    uint64_t due_ms; /* 0 until its attempt is seen to run */
};

struct evictor {
    struct rng rng;
    uint64_t within_ms;
    struct victim victims[LEDGER_SLOTS];
};

static void visit_slot(struct evictor *evictor, struct victim *victim, struct ledger_slot *slot)
{
    uint32_t state = slot->state;
    if (state != JOB_RUNNING || !(slot->entry.job.flags & JOB_RESTARTABLE))
        return;
    if (victim->ticket != slot->entry.job.ticket)
        *victim = (struct victim){slot->entry.job.ticket, rng_between(&evictor->rng, 1, 2), 0};
    if (!victim->evictions_left)
        return;
    if (!victim->due_ms)
        victim->due_ms = monotonic_ms() + rng_below(&evictor->rng, evictor->within_ms);
    if (monotonic_ms() >= victim->due_ms &&
        atomic_compare_exchange_strong(&slot->state, &state, JOB_DYING)) {
        futex_wake(&slot->futex);
        victim->evictions_left--;
        victim->due_ms = 0;
    }
}

int main(int argc, char **argv)
{
    static struct evictor evictor;
    static struct settings settings;
    static struct machine machine;
    if (argc != 3 || !(evictor.within_ms = known_or(number_parse(argv[2]), 0))) {
        fputs("usage: evict-at-random SEED WITHIN_MS\n", stderr);
        return 2;
    }
    evictor.rng = rng_seeded(number_parse(argv[1]));
    free(settings_load(&settings, &(struct setting_flags){0}, environ));
    machine_probe(&(struct kernel){0}, &machine);
    struct ledger ledger;
    if (ledger_open(&ledger, &machine, &settings, LEDGER_CREATE) < 0) {
        fputs("evict-at-random: cannot open the ledger\n", stderr);
        return 1;
    }
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 1) == 0) {
        for (size_t i = 0; i < ledger_extent(&ledger); i++)
            visit_slot(&evictor, &evictor.victims[i], &ledger.file->slots[i]);
    }
    ledger_close(&ledger);
    return 0;
}
