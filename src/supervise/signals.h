/* The supervisor's signals. The compiler gets the caller's mask and dispositions, untouched. */
#pragma once

/* Catches the signals that end a build, unless the caller ignores them, and makes them and a
 * child's exit call seat_wake. */
void signals_take(void);

/* The last ending signal that arrived, or 0. */
int signals_caught(void);

/* Puts back what signals_take found. Safe between vfork and exec. */
void signals_restore(void);
