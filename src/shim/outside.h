/* Notes on the programs that a build runs outside the gate, so that its closing line can name one
 * that the kernel killed or that held much memory.
 *
 * A process cannot note its own kill, and has no name left when its parent learns of it. So each
 * program's name is noted as it starts. The notes of all of a user's builds share one small file,
 * in which a new note may overwrite an old one. None of these functions changes errno. */
#pragma once

#include "base/build_facts.h"
#include "shim/guard.h"

#include <sys/types.h>

#define OUTSIDE_FILE "programs-v1" /* beside the tally */

/* A program that held this part of the limit is named if the build has a closing line anyway. */
#define OUTSIDE_LARGE_DIVISOR 4
/* From this part on it is always named, since two of its kind would not fit. */
#define OUTSIDE_HUGE_DIVISOR 2

enum outside_kind {
    OUTSIDE_KILLED,  /* the last; its figure is the kernel's count of kills by then */
    OUTSIDE_LARGEST, /* its figure is its peak in bytes */
    OUTSIDE_KIND_COUNT,
};

struct outside_note {
    uint64_t key;
    uint64_t figure; /* for a start, the process id */
    char name[48];
};

void outside_note_own_start(const struct guard *guard, const char *path);

/* For a program that will not load the shim. */
void outside_note_start(const struct guard *guard, pid_t pid, const char *path);

/* For the parent of a process that SIGKILL has ended. */
void outside_note_kill(const struct guard *guard, pid_t pid);

/* For a process that is about to exit. */
void outside_note_peak(const struct guard *guard);

/* False if this build has no such note. */
bool outside_recall(const struct build_facts *facts, enum outside_kind kind,
                    struct outside_note *note);

/* Whether the largest program is named even if nothing else has happened. */
bool outside_has_huge(const struct build_facts *facts);
