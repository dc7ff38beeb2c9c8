/* Shortens the names of a build's files. Pure. */
#pragma once

#include "ctl/builds/builds.h"

#define PATHS_ELLIPSIS "..."

/* pip and others build in a directory with a long random name. This sets the build's path_prefix to
 * the directory that most absolute names share, if it is long, and each job's short_file. */
void paths_shorten(struct build *build);
