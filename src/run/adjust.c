#include "run/adjust.h"

#include "base/log.h"
#include "shim/route.h"

#include <string.h>

const char *adjust_command(const struct adjustment *adjustment)
{
    if (!route_is_build_tool(adjustment->path))
        return NULL;
    bool is_go = strcmp(text_basename(adjustment->path), "go") == 0;
    const char *change = is_go ? adjust_go(adjustment) : adjust_make(adjustment);
    if (change)
        log_line("%s: %s", adjustment->path, change);
    return change;
}
