/* What a process remembers of the guard, and how that reaches its children unseen.
 *
 * Each child gets the shim added to LD_PRELOAD, and one more variable, the parcel, which holds all
 * that buildguard has to tell itself. The child's shim takes both out again before main runs, so
 * the child sees only what its parent asked for. */
#pragma once

#include "base/environment.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GUARD_MAX_VARIABLES 63
#define GUARD_TEXT_BYTES 8192 /* a variable that does not fit is not carried */

#define PARCEL_ENTRY VARIABLE_CARRIED "="

struct guard {
    const char *shim;  /* the name to preload, or NULL */
    bool is_on;        /* neither disabled nor inside a job */
    bool is_followed;  /* a library that is loaded after the shim interposes exec too */
    bool was_carried;  /* this process was given a parcel */
    bool was_examined; /* the wrapper started this program, which must not be sent back to it */
    size_t count;
    size_t text_bytes;
    uint64_t visible;                         /* a bit for each variable that the program has too */
    char *variables[GUARD_MAX_VARIABLES + 1]; /* NAME=VALUE: all that a supervisor reads */
    char text[GUARD_TEXT_BYTES];
};

/* Remembers the settings, from the environment and its parcel. */
void guard_capture(struct guard *guard, char *const *environment);

/* Whether it remembers this NAME=VALUE entry. */
bool guard_has(const struct guard *guard, const char *entry);

/* For the wrapper, which has every setting in its own environment. They apply to a program that
 * starts with the other environment, even where that has a variable of the same name. */
void guard_impose(struct guard *guard, char *const *own, char *const *programs);

/* Takes the shim, the parcel and the plan's private variables out of an environment, in place.
 * Returns the number of entries that it has lost. */
size_t guard_hide(const struct guard *guard, char **environment);

/* Whether a NAME=VALUE entry is no setting of ours, but says where the history and the ledger are,
 * or what limits and rules apply. These are remembered too. */
bool guard_is_surrounding(const char *entry);

/* Those of them that name a directory for our files. They stay as the build began with them, since
 * it may give its programs another home, in which our files would be out of place. */
bool guard_is_place(const char *entry);

/* Whether this environment turns the guard off for the program that gets it. */
bool guard_is_off_in(char *const *environment);

/* Whether a build tool has made this environment anew, as the loss of our job counts shows. From
 * any other, a setting that is missing was unset on purpose. */
bool guard_is_scrubbed(char *const *environment);

size_t guard_parcel_bytes(const struct guard *guard);

/* Writes the parcel for a child with this environment as NAME=VALUE. Returns the byte after it. */
char *guard_pack(const struct guard *guard, char *const *environment, bool is_examined,
                 char *parcel);

#define ROOT_NAME_BYTES 44

/* Writes the value that VARIABLE_ROOT would have here. */
const char *guard_name_root(char *name);
