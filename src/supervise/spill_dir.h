/* Finds a directory on a local disk for a spilled job's heap. */
#pragma once

#include <stdint.h>

struct spill_dir {
    char *path;          /* absolute; for the caller to free */
    uint64_t room_bytes; /* what may be taken, which leaves some for the build's own files */
};

/* With a `given` directory no other is tried. Otherwise the first of the usual places that has
 * wanted_bytes is chosen, or else the one with the most room. Returns NULL, or the reason why there
 * is none, for the caller to free. */
char *spill_dir_choose(struct spill_dir *dir, const char *given, const char *state_dir,
                       uint64_t wanted_bytes);
