/* Should the kernel be faster than the gate, it is better that it kills a compiler that can be run
 * again than the Python process that started the build. */
#pragma once

#include "probe/machine.h"
#include "probe/tree.h"

/* False where a kill could not be made good, or someone has asked the kernel to spare us. */
bool oom_score_is_worth_raising(const struct machine *machine);

/* Raises the calling process's score. Safe between vfork and exec. */
void oom_score_raise(void);

/* Give processes the caller's own score back, once they can no longer be run again. */
void oom_score_restore(pid_t pid);
void oom_score_restore_tree(const struct tree *tree);
