#include "tools/jobserver.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"
#include "probe/process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_ANCESTORS 256
#define MAX_ENVIRONMENT_BYTES (6 * MIB)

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

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static int scan_inherited_pipe(const char **text, int wrong_mode, struct stat *status)
{
    uint64_t fd = number_scan(text);
    bool usable = fd <= INT32_MAX && fcntl((int)fd, F_GETFD) == 0 &&
                  (fcntl((int)fd, F_GETFL) & O_ACCMODE) != wrong_mode &&
                  fstat((int)fd, status) == 0 && S_ISFIFO(status->st_mode);
    return usable ? (int)fd : -1;
}

static bool has_inherited(pid_t pid, const char *entry)
{
    AUTO_FREE char *path = text_format("/proc/%d/environ", pid);
    size_t length = 0;
    AUTO_FREE char *entries = file_read(path, MAX_ENVIRONMENT_BYTES, &length);
    for (size_t at = 0; entries && at < length; at += strlen(entries + at) + 1)
        if (strcmp(entries + at, entry) == 0)
            return true;
    return !entries;
}

/* make names its descriptors even to a recipe for which it has closed them, and the recipe may use
 * those numbers for a pipe of its own. So the pipe counts only if the program that wrote the entry
 * has it there too. An inner make may write the same entry that it was given. */
static bool is_held_by_author(const char *entry, int fd, const struct stat *pipe)
{
    struct process process = {.parent = getppid()};
    for (int depth = 0; depth < MAX_ANCESTORS && process_read(process.parent, &process); depth++) {
        AUTO_FREE char *link = text_format("/proc/%d/fd/%d", process.pid, fd);
        struct stat status;
        if (stat(link, &status) == 0 && is_same_file(&status, pipe) &&
            (text_list_has("make gmake", " ", process.name) || !has_inherited(process.pid, entry)))
            return true;
    }
    return false;
}

static bool find_fifo(const char *address, struct jobserver *jobserver)
{
    AUTO_FREE char *path = must(strndup(address, strcspn(address, " ")));
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return false;
    jobserver->fifo = must(strdup(path));
    return true;
}

bool jobserver_find(char *const *environment, struct jobserver *jobserver)
{
    *jobserver = (struct jobserver){.read_fd = -1, .write_fd = -1};
    const char *address = NULL, *name = NULL, *flags = NULL;
    for (size_t i = 0; i < COUNT_OF(VARIABLES) && !address; i++) {
        name = VARIABLES[i];
        flags = environment_get(environment, name);
        address = find_address(flags);
    }
    if (!address)
        return false;
    if (text_starts_with(address, "fifo:"))
        return find_fifo(address + strlen("fifo:"), jobserver);
    struct stat read_end, write_end;
    int read_fd = scan_inherited_pipe(&address, O_WRONLY, &read_end);
    int write_fd = *address++ == ',' ? scan_inherited_pipe(&address, O_RDONLY, &write_end) : -1;
    AUTO_FREE char *entry = text_format("%s=%s", name, flags);
    if (read_fd < 0 || write_fd < 0 || !is_same_file(&read_end, &write_end) ||
        !is_held_by_author(entry, read_fd, &read_end))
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
