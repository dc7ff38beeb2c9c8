/* Which of the recorded builds a command is about. */
#pragma once

#include "ctl/builds/builds.h"
#include "ctl/request.h"

/* Reads the builds that --list or --build ask for, or else the latest. Returns the state directory
 * for the caller to free, or NULL after saying what is wrong. */
char *choice_load(struct builds *builds, const struct request *request);

/* Whether it was only a short command that had no job and did not fail, such as a health check. */
bool choice_is_trivial(const struct build *build);

/* The latest build that is not trivial, or else the latest; NULL if there is none. Its later_count
 * and later_command are set. */
const struct build *choice_latest(struct builds *builds);
