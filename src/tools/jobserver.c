#include "tools/jobserver.h"

#include "base/environment.h"
#include "base/number.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* In rustc's order of preference. */
static const char *const VARIABLES[] = {"CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"};

/* What follows the last --jobserver-auth= or --jobserver-fds=, or NULL. */
static const char *find_address(const char *flags)
{
    const char *address = NULL;
    for (const char *at = flags; at && (at = strstr(at, "--jobserver-")); at++)
        if (text_starts_with(at, "--jobserver-auth=") || text_starts_with(at, "--jobserver-fds="))
            address = strchr(at, '=') + 1;
    return address;
}

bool jobserver_is_offered(char *const *environment)
{
    return find_address(environment_get(environment, "MAKEFLAGS")) != NULL;
}

static int scan_inherited_pipe(const char **text)
{
    uint64_t fd = number_scan(text);
    struct stat status;
    bool usable = fd <= INT32_MAX && fcntl((int)fd, F_GETFD) == 0 && fstat((int)fd, &status) == 0 &&
                  S_ISFIFO(status.st_mode);
    return usable ? (int)fd : -1;
}

bool jobserver_find(char *const *environment, struct jobserver *jobserver)
{
    *jobserver = (struct jobserver){.read_fd = -1, .write_fd = -1};
    const char *address = NULL;
    for (size_t i = 0; i < COUNT_OF(VARIABLES) && !address; i++)
        address = find_address(environment_get(environment, VARIABLES[i]));
    if (!address)
        return false;
    if (text_starts_with(address, "fifo:")) {
        address += strlen("fifo:");
        jobserver->fifo = must(strndup(address, strcspn(address, " ")));
        return true;
    }
    int read_fd = scan_inherited_pipe(&address);
    int write_fd = *address++ == ',' ? scan_inherited_pipe(&address) : -1;
    if (read_fd < 0 || write_fd < 0)
        return false;
    *jobserver = (struct jobserver){read_fd, write_fd, NULL};
    return true;
}

bool jobserver_may_be_named_by(const char *assignment)
{
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++)
        if (text_starts_with(assignment, VARIABLES[i]) && assignment[strlen(VARIABLES[i])] == '=')
            return true;
    return false;
}
