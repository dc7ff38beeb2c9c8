/* The signals that reach a task's keeper. One that the task has sent to its parent was meant for
 * the runner, as when Xvfb says that it is ready. Any other has gone to the whole process group. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct task_signals {
    int fd; /* readable when task_signals_read has something to do; -1 for a job that is no task */
    sigset_t from_outside;
    int last_from_task;
    uint64_t last_from_task_ms;
};

/* The caller has every signal blocked. */
void task_signals_open(struct task_signals *signals, bool is_task);

/* Passes on to the supervisor's parent those that have come from the task. */
void task_signals_read(struct task_signals *signals, pid_t task, pid_t supervisor);

/* Whether this signal, which the supervisor has had, came here too and so went to the whole group.
 */
bool task_signals_went_to_group(struct task_signals *signals, int number);
