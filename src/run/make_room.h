/* The wrapper's side of shim/make_queue.h. */
#pragma once

#include "plan/settings.h"

/* How many more children a make may start beside these, up to SHIM_MAX_ROOM. */
int make_room_count(uint64_t child_count, const struct settings *settings);
