/* Which of the recorded builds are worth a report. Pure. */
#pragma once

#include "ctl/report/builds.h"

/* Whether it was only a short command that had no job and did not fail, such as a health check. */
bool choice_is_trivial(const struct build *build);

/* The latest build that is not trivial, or else the latest; NULL if there is none. Its later_count
 * and later_command are set. */
const struct build *choice_latest(struct builds *builds);
