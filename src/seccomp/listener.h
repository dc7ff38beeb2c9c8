/* Answers the filter's notifications: at once, or through a watcher for each compiler. */
#pragma once

#include "plan/settings.h"
#include "run/parent.h"

/* Serves until the command has ended or, if there is no command, until no process is left under the
 * filter. The watchers are children of this process, and are reaped through parent. */
void listener_serve(int listener_fd, struct parent *parent, const struct settings *settings);
