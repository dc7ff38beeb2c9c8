/* Notices that a job is no longer wanted: a signal has ended the build, or the build tool has been
 * killed outright, so that a queue of jobs would go on compiling for nobody. */
#pragma once

#include <stdbool.h>

/* Catches the signals that end a build, unless the caller ignores them, and makes them and a
 * child's exit call registration_wake. A task may handle others too, such as SIGUSR1, so those are
 * caught for it. */
void cancel_begin_watching(bool is_task);

/* The signal with which the job is to end, or 0. Once there is one, it stays the same. */
int cancel_signal(void);

/* The next signal that the running job has yet to be sent, or 0. */
int cancel_take_signal(void);

/* Puts back the caller's signal mask and dispositions. Safe between vfork and exec. */
void cancel_restore_signals(void);
