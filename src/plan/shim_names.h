/* The shim's names, and the private options through which it calls the wrapper. */
#pragma once

#define SHIM_FILE "libbuildguard-preload.so"
/* gcc's ASan aborts unless the first library loaded has "libasan.so" in its name. This one must be
 * a link: clang's ASan aborts on a mapped file so named. */
#define SHIM_LINK "libbuildguard-libasan.so"
/* A wheel cannot hold that link, and has this directory for a path to pass through instead. */
#define SHIM_DETOUR "for-libasan.so"

/* buildguard SHIM_GATE PROGRAM ARGV0 [ARG]...: run this compiler as a job, or adjust Go's
 * command line. */
#define SHIM_GATE "--shim-gate"
/* With SHIM_GATE, each of the program's LD_ variables has this in front of its name. */
#define SHIM_HELD_PREFIX "BUILDGUARD_HELD_"
/* buildguard SHIM_TOOL PARCEL PROGRAM [ARG]...: for Go's -toolexec. shim/guard.h has parcels. */
#define SHIM_TOOL "--shim-tool"
#define SHIM_NO_PARCEL "-"
/* buildguard SHIM_PLAN: print NAME=VALUE to set and NAME to unset, each ended by NUL. */
#define SHIM_PLAN "--shim-plan"
/* buildguard SHIM_END STATUS: the build's own process is exiting. STATUS is "-" if unknown. */
#define SHIM_END "--shim-end"
/* buildguard SHIM_ROOM COUNT: a make has this many children. The status is how many it may add. */
#define SHIM_ROOM "--shim-room"
#define SHIM_MAX_ROOM 124
