/* Answers the filter's notifications: at once, or through a watcher for each compiler. */
#pragma once

#include "plan/settings.h"
#include "run/parent.h"

/* Serves until the parent's command has ended or, if it has none, nobody is left under the filter.
 * The parent must be the caller's, who becomes the parent of the watchers. */
void listener_serve(int listener_fd, struct parent *parent, const struct settings *settings);
