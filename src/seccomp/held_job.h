/* The gate's side of one held compiler. A watcher stands where a supervisor would, in a process of
 * its own since a process holds one slot of the ledger, but it cannot restart its job. */
#pragma once

#include "seccomp/classify.h"

#include <stdatomic.h>

struct watch {
    pid_t watcher; /* 0 while the watch is free */
    pid_t process;
    struct held_exec exec;
    atomic_bool admitted; /* set by the watcher, before it answers */
};

/* Lets the exec go when the job is admitted, and returns when the process has ended. */
void watcher_run(struct watch *watch, const struct held_call *call,
                 const struct settings *settings);
