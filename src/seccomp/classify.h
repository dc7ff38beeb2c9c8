/* Telling, of all the execs in a build, the compilers that nothing else will gate. */
#pragma once

#include "plan/settings.h"
#include "seccomp/held_exec.h"
#include "tools/identify.h"

enum exec_class {
    EXEC_OTHER,     /* or unreadable, or a compiler that the shim or the launcher takes care of */
    EXEC_COMPILER,  /* a job for us, unless it is part of one */
    EXEC_SHIM_CALL, /* the shim, about to hand a program to the wrapper */
};

struct held_call {
    char *path; /* free of links */
    const struct tool *tool;
    struct words argv;
    struct words environment;
};

/* Fills call, which must start zeroed, for EXEC_COMPILER. Free it in any case. */
enum exec_class classify_exec(const struct held_exec *exec, const struct settings *settings,
                              struct held_call *call);
void held_call_free(struct held_call *call);
