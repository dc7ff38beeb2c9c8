/* The programs in which the shim cannot hide, because it would get no chance to put itself back.
 * They see it in LD_PRELOAD, and the parcel, and pass both on. Any other program of that kind is
 * left unguarded, since it might pass them to where they do harm, such as a container. */
#pragma once

#include <stdbool.h>

/* Whether this dynamic program is known to start a build by raw system calls, as Go's programs do,
 * or to send its environment elsewhere for that. */
bool relays_include(const char *path);

/* Whether a static program seems to run a build: its file or one of its words is named as a build
 * tool, a shell or a compiler is, or it is given the path of a program. names is --compiler's. */
bool relays_include_static(const char *path, char *const *argv, const char *names);
