#include "tools/jobserver.h"

#include "base/environment.h"

#include <string.h>

bool jobserver_is_offered(char *const *environment)
{
    const char *flags = environment_get(environment, "MAKEFLAGS");
    return flags && (strstr(flags, "--jobserver-auth=") || strstr(flags, "--jobserver-fds="));
}
