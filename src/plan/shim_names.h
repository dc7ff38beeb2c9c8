/* The shim's names, and the private options through which it calls the wrapper. */
#pragma once

#define SHIM_FILE "libbuildguard-preload.so"
/* gcc's ASan aborts unless the first library loaded has "libasan.so" in its name. This one must be
 * a link: clang's ASan aborts on a mapped file so named. */
#define SHIM_LINK "libbuildguard-libasan.so"

/* buildguard SHIM_GATE PROGRAM ARGV0 [ARG]...: run this compiler as a job. */
#define SHIM_GATE "--shim-gate"
/* buildguard SHIM_PLAN: print NAME=VALUE to set and NAME to unset, each ended by NUL. */
#define SHIM_PLAN "--shim-plan"
