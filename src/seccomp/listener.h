/* Answers the filter's notifications: at once, or through a watcher for each compiler. */
#pragma once

#include "plan/settings.h"
#include "run/escort.h"

/* Serves until the escort's command has ended or, if it has none, nobody is left under the filter.
 * The escort must be the caller's, who becomes the parent of the watchers. */
void listener_serve(int listener_fd, struct escort *escort, const struct settings *settings);
