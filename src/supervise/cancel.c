#include "supervise/cancel.h"

#include "supervise/signals.h"

#include <signal.h>

bool interruption_check(void *interruption)
{
    struct interruption *self = interruption;
    if (!self->signal)
        self->signal = signals_caught();
    if (!self->signal && lineage_is_broken(&self->lineage))
        self->signal = SIGHUP;
    return self->signal != 0;
}
