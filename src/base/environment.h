/* Reading an environment that is passed in, and the variables through which buildguard talks to
 * itself. The shim includes this too, so it calls nothing. */
#pragma once

/* Set once an environment is planned. It lists what was injected, as "NAME=VALUE" words. */
#define VARIABLE_PLANNED "BUILDGUARD_PLANNED"
/* Names the root directory under which the wrapper is known to run. */
#define VARIABLE_ROOT "BUILDGUARD_ROOT"
/* Turns the guard off for a part of a job, so that a compiler's own children are not gated again.
 */
#define VARIABLE_IN_JOB "BUILDGUARD_IN_JOB"
/* Names the outermost buildguard run in the journal. */
#define VARIABLE_BUILD_ID "BUILDGUARD_BUILD_ID"
/* Lets jobs and the shim find that run; see base/build_facts.h. */
#define VARIABLE_BUILD_FACTS "BUILDGUARD_BUILD_FACTS"
/* Takes the others, and the settings, from one shim to the next; see shim/guard.h. */
#define VARIABLE_CARRIED "BUILDGUARD_CARRIED"
#define VARIABLE_PADDING VARIABLE_CARRIED "_PADDING"
/* Under --each: the process id of the command, a space, and a key for its tasks' family. With an id
 * of 0, the program that the wrapper is given is a task. */
#define VARIABLE_RUNNER "BUILDGUARD_RUNNER"
/* What nvcc's stages need to know of its command: a key for its options, the number of its
 * architectures and its file, with spaces between. */
#define VARIABLE_NVCC "BUILDGUARD_NVCC"
/* The settings that the shim reads for itself. */
#define VARIABLE_COMPILERS "BUILDGUARD_COMPILER"
#define VARIABLE_LOG "BUILDGUARD_LOG"
#define VARIABLE_PRELOAD "BUILDGUARD_PRELOAD"
#define VARIABLE_DISABLE "BUILDGUARD_DISABLE"

/* The value of name; NULL if it is unset or empty. */
static inline const char *environment_get(char *const *environment, const char *name)
{
    for (; environment && *environment; environment++) {
        const char *entry = *environment, *wanted = name;
        while (*wanted && *entry == *wanted)
            entry++, wanted++;
        if (!*wanted && *entry == '=')
            return entry[1] ? entry + 1 : (const char *)0;
    }
    return (const char *)0;
}
