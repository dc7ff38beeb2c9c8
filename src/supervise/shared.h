/* The memory that a supervisor shares with the keeper of one attempt. */
#pragma once

#include "base/size.h"
#include "supervise/backend.h"

#include <stdatomic.h>

/* A job that prints more is committed, and its output flows. Untouched pages cost nothing. */
#define HELD_OUTPUT_MAX_BYTES MIB

/* An attempt leaves the first state once. So either something of it gets out, or it is evicted, but
 * never both. */
enum attempt_state {
    ATTEMPT_OPEN,
    ATTEMPT_EVICTED,
    ATTEMPT_ENDED, /* by itself, and with nothing passed on */
    /* From here on it is committed, for one of these reasons. */
    ATTEMPT_WROTE_STDOUT,
    ATTEMPT_READ_STDIN,
    ATTEMPT_PRINTED_MUCH,
    ATTEMPT_SEEMS_BLOCKED,
    ATTEMPT_ANNOUNCED,
    ATTEMPT_ORPHANED, /* the supervisor was killed */
    ATTEMPT_CHANGED_FILE,
};

struct held_output {
    _Atomic size_t length;
    char bytes[HELD_OUTPUT_MAX_BYTES];
};

struct shared_attempt {
    _Atomic uint32_t state; /* enum attempt_state */
    atomic_bool may_have_tokens;

    /* The keeper writes the rest. */
    struct attempt_end end;
    bool was_killed; /* on the supervisor's order, before it ended by itself */
    bool has_daemons;
    int stdout_error; /* errno of a write that the job took for a success, or 0 */
    bool stderr_is_stdout;
    atomic_bool has_started;
    atomic_bool has_ended;
    struct held_output messages;
    struct held_output data; /* only for an idempotent job */
};

static inline bool attempt_is_committed(const struct shared_attempt *shared)
{
    return shared->state >= ATTEMPT_WROTE_STDOUT;
}

/* Returns whether the attempt was still open. */
static inline bool attempt_leave_open_state(struct shared_attempt *shared, enum attempt_state state)
{
    uint32_t open = ATTEMPT_OPEN;
    return atomic_compare_exchange_strong(&shared->state, &open, state);
}

/* Returns whether it is committed now, for this reason or an earlier one. */
static inline bool attempt_commit(struct shared_attempt *shared, enum attempt_state reason)
{
    /* What the job's first process started may still print after that has ended. */
    uint32_t ended = ATTEMPT_ENDED;
    return attempt_leave_open_state(shared, reason) ||
           atomic_compare_exchange_strong(&shared->state, &ended, reason) ||
           attempt_is_committed(shared);
}
