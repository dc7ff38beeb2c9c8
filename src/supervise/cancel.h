/* Notices that a job is no longer wanted: a signal has ended the build, or the build tool has been
 * killed outright, so that a queue of jobs would go on compiling for nobody. */
#pragma once

/* Catches the signals that end a build, unless the caller ignores them, and makes them and a
 * child's exit call registration_wake. */
void cancel_begin_watching(void);

/* The signal with which the job is to end, or 0. Once there is one, it stays the same. */
int cancel_signal(void);

/* Puts back the caller's signal mask and dispositions. Safe between vfork and exec. */
void cancel_restore_signals(void);
