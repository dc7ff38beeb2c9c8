/* Starts a program with changed arguments or a changed environment, and no use of the heap. */
#pragma once

#include "shim/guard.h"

/* A program that someone is about to start. */
struct exec_call {
    const char *path; /* of the file that will run */
    char *const *argv;
    char *const *environment;
    bool path_is_a_guess; /* then the program is never replaced by the wrapper */
    bool is_spawn;        /* it runs in a new process, and the caller goes on */
    bool is_examined;     /* the caller is the wrapper, which has dealt with it */
    /* Starts the wrapper or, if that is NULL, the program itself. Returns an errno, or 0 if a spawn
     * has worked. */
    int (*start)(const struct exec_call *call, const char *wrapper, char *const *argv,
                 char *const *environment);
    void *data; /* for start */
};

/* A start that execs the wrapper by a raw system call, which no other preload can alter. */
int rewrite_exec_directly(const struct exec_call *call, const char *wrapper, char *const *argv,
                          char *const *environment);

/* These return what start does, or E2BIG if there is no memory for the change. */

/* Starts `buildguard SHIM_GATE PATH ARGV...`. The loader's variables are renamed, so that they
 * apply to the program but not to its supervisor. */
int rewrite_to_wrapper(const struct guard *guard, const struct exec_call *call,
                       const char *wrapper);

/* Starts the program with a parcel, and with the shim added to LD_PRELOAD if adds_shim is set. */
int rewrite_with_parcel(const struct guard *guard, const struct exec_call *call, bool adds_shim);

int rewrite_without_shim(const struct guard *guard, const struct exec_call *call);
