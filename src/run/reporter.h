/* --report and --progress. The wrapper stays as the command's parent, so that it sees any end of
 * it, and has buildguardctl do the writing. */
#pragma once

#include "plan/settings.h"

static inline bool reporter_is_wanted(const struct settings *settings)
{
    return settings->report || settings->progress;
}

/* Does nothing unless it is wanted. Returns in the process that is to become the command. The other
 * one ends as the command does. */
void reporter_start(const struct settings *settings);
