#include "base/sandbox.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/switch.h"
#include "base/text.h"

#include <string.h>

/* Every sandbox's own configuration allows these. */
#define ALWAYS_ALLOWED "/tmp:/var/tmp:/dev/shm"

bool sandbox_allows_write(const char *path)
{
    if (switch_parse(environment_get(environ, "SANDBOX_ON")) != SWITCH_ON)
        return true;
    const char *listed = environment_get(environ, "SANDBOX_WRITE");
    AUTO_FREE char *prefixes = text_format(ALWAYS_ALLOWED ":%s", listed ? listed : "");
    for (char *rest = prefixes, *prefix; (prefix = strsep(&rest, ":"));) {
        const char *below = *prefix ? string_after(path, prefix) : NULL;
        if (below && (!*below || *below == '/' || below[-1] == '/'))
            return true;
    }
    return false;
}
