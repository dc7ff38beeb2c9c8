/* What a process remembers of the guard from its start, and how that reaches a child whose
 * environment has been scrubbed.
 *
 * Such a child gets the shim added to LD_PRELOAD, and one more variable, the parcel, which holds
 * the settings. The child's shim takes both out again before main runs, so the child sees only
 * what its parent asked for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define GUARD_MAX_VARIABLES 63
#define GUARD_TEXT_BYTES 8192 /* a variable that does not fit is not carried */

struct guard {
    const char *shim;  /* the name to preload, or NULL */
    bool is_on;        /* neither disabled nor inside a job */
    bool is_followed;  /* a library that is preloaded after the shim interposes exec too */
    bool was_carried;  /* this process was given a parcel */
    bool was_examined; /* the wrapper started this program, which must not be sent back to it */
    size_t count;
    size_t text_bytes;
    char *variables[GUARD_MAX_VARIABLES + 1]; /* NAME=VALUE: all that a supervisor reads */
    char text[GUARD_TEXT_BYTES];
};

/* Remembers the settings. A parcel is unpacked, and environment is edited to remove its traces. */
void guard_capture(struct guard *guard, char **environment);

/* Takes the shim out of LD_PRELOAD, as if it had been carried here. */
void guard_hide(const struct guard *guard, char **environment);

/* Whether a NAME=VALUE entry is no setting of ours, but says where the history and the ledger are,
 * or what limits and rules apply. These are remembered too. */
bool guard_is_surrounding(const char *entry);

/* Whether this environment turns the guard off for the program that gets it. */
bool guard_is_off_in(char *const *environment);

/* What was done to a child's LD_PRELOAD, for the child to undo. */
enum preload_change {
    PRELOAD_KEPT = 'k',
    PRELOAD_EXTENDED = 'e',
    PRELOAD_ADDED = 'a',
};

size_t guard_parcel_bytes(const struct guard *guard);

/* Writes the parcel as NAME=VALUE, and returns the byte after its NUL. */
char *guard_pack(const struct guard *guard, enum preload_change change, bool is_examined,
                 char *parcel);
