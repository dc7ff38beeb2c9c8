/* Starts a program with changed arguments or a changed environment, and no use of the heap. */
#pragma once

#include "shim/guard.h"

#include <sys/types.h>

struct exec_call;

/* Starts the wrapper or, if that is NULL, the program itself. Returns an errno, or 0 if a spawn has
 * worked. */
typedef int exec_function(const struct exec_call *call, const char *wrapper, char *const *argv,
                          char *const *environment);

/* A program that someone is about to start. */
struct exec_call {
    const char *path; /* of the file that will run */
    char *const *argv;
    char *const *environment;
    bool path_is_a_guess; /* then the program is never replaced by the wrapper */
    bool is_spawn;        /* it runs in a new process, and the caller goes on */
    bool is_examined;     /* the caller is the wrapper, which has dealt with it */
    exec_function *start;
    void *data;       /* for start */
    const pid_t *pid; /* where a spawn leaves its child's id, or NULL */
};

/* A start that execs the wrapper by a raw system call, which no other preload can alter. */
int rewrite_exec_directly(const struct exec_call *call, const char *wrapper, char *const *argv,
                          char *const *environment);

#define NOT_STARTED (-1)

/* These return what start does, or NOT_STARTED if there is no room for the change. */

/* Starts `buildguard OPTION PATH ARGV...`, where the path may be NULL. The loader's variables are
 * renamed, so that they apply to the program but not to its supervisor. */
int rewrite_to_wrapper(const struct guard *guard, const struct exec_call *call, const char *wrapper,
                       const char *option);

enum share {
    SHARE_NOTHING, /* the shim and the parcel are taken out */
    SHARE_PARCEL,  /* for buildguard's own programs */
    SHARE_ALL,
};

/* Starts the program with that much of the guard in its environment. A parcel that is there
 * already is kept: an sccache server has it from the client, whose build may be a later one. */
int rewrite_environment(const struct guard *guard, const struct exec_call *call, enum share share);
