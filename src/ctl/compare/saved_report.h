/* The jobs of one side of a comparison. */
#pragma once

#include "plan/settings.h"

#include <jansson.h>

/* name is a file that `report --json` wrote, or else a build's id. Returns its jobs as that lists
 * them, for the caller to release; or NULL after saying what is wrong. */
json_t *saved_report_load_jobs(const char *name, const struct settings *settings);
