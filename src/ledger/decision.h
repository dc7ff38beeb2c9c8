/* Runs the policy over a whole ledger and delivers its orders. There is no daemon: whichever
 * supervisor has news, or finds a decision due, makes it for all. */
#pragma once

#include "ledger/ledger.h"

struct decider {
    struct ledger *ledger;
    const struct ledger_slot *own_slot;
    struct machine *machine;
    uint64_t cpus;
};

/* Never waits. If another process is deciding, that one takes the news in as well. */
void decision_request(const struct decider *decider);

/* Decides only if the interval that the policy last asked for has passed. */
void decision_if_due(const struct decider *decider);

/* That interval. */
uint64_t decision_interval_ms(const struct ledger *ledger);
