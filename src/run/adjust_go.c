/* -toolexec goes on the command line, since setting GOFLAGS would hide what `go env -w` has stored.
 * It is not part of the keys of Go's cache, nor of a binary's build information. */
#include "run/adjust_go.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/size.h"
#include "plan/shim_names.h"
#include "run/install.h"
#include "shim/route.h"

#include <string.h>

#define MAX_SETTINGS_BYTES MIB

/* -C must come before any other flag, on either side of the verb. */
static size_t skip_directory_flag(char *const *command, size_t at)
{
    const char *word = command[at];
    if (word && command[at + 1] && text_list_has("-C --C", " ", word))
        return at + 2;
    return at + (word && (text_starts_with(word, "-C=") || text_starts_with(word, "--C=")));
}

/* Where a flag can be added; 0 if this command does not build. */
static size_t find_flags(char *const *command)
{
    size_t verb = skip_directory_flag(command, 1);
    bool builds = command[verb] && text_list_has("build install run test vet", " ", command[verb]);
    return builds ? skip_directory_flag(command, verb + 1) : 0;
}

/* NULL if the program only shares Go's name. */
static char *find_root(const char *path, char *const *environment)
{
    AUTO_FREE char *resolved = realpath(path, NULL);
    AUTO_FREE char *beside =
        resolved ? text_format("%.*s..", (int)(text_basename(resolved) - resolved), resolved)
                 : NULL;
    const char *const roots[] = {beside, environment_get(environment, "GOROOT")};
    for (size_t i = 0; i < 2; i++) {
        AUTO_FREE char *tools = roots[i] ? text_format("%s/pkg/tool", roots[i]) : NULL;
        if (tools && file_is_directory(tools))
            return must(strdup(roots[i]));
    }
    return NULL;
}

static bool file_mentions_toolexec(const char *dir, const char *name)
{
    AUTO_FREE char *path = dir ? text_format("%s%s", dir, name) : NULL;
    AUTO_FREE char *text = path ? file_read(path, MAX_SETTINGS_BYTES, NULL) : NULL;
    return text && strstr(text, "-toolexec");
}

static bool has_own_toolexec(char *const *command, const char *root, char *const *environment)
{
    for (char *const *word = command + 1; *word; word++)
        if (text_starts_with(*word, "-toolexec") || text_starts_with(*word, "--toolexec"))
            return true;
    const char *flags = environment_get(environment, "GOFLAGS");
    return (flags && strstr(flags, "-toolexec")) ||
           file_mentions_toolexec(environment_get(environment, "GOENV"), "") ||
           file_mentions_toolexec(environment_get(environment, "XDG_CONFIG_HOME"), "/go/env") ||
           file_mentions_toolexec(environment_get(environment, "HOME"), "/.config/go/env") ||
           file_mentions_toolexec(root, "/go.env");
}

bool adjust_go_is_blocked(const char *path, char *const *command, char *const *environment)
{
    AUTO_FREE char *root = find_flags(command) ? find_root(path, environment) : NULL;
    return root && has_own_toolexec(command, root, environment);
}

/* Go splits the value at blanks, and knows both quotes but no escapes. NULL if it needs one. */
static char *quote(const char *word)
{
    char mark = strchr(word, '\'') ? '"' : '\'';
    return strchr(word, mark) ? NULL : text_format("%c%s%c", mark, word, mark);
}

/* Go would pass a parcel on to its tests, so in a scrubbed environment it is an argument. */
static char *make_parcel(bool is_hidden)
{
    static struct guard guard;
    if (!is_hidden)
        return must(strdup(SHIM_NO_PARCEL));
    guard_impose(&guard, environ, NULL);
    AUTO_FREE char *parcel = must(malloc(guard_parcel_bytes(&guard)));
    guard_pack(&guard, NULL, false, parcel);
    return quote(parcel);
}

const char *adjust_go(const char *path, struct words *command, char *const *environment,
                      bool is_hidden)
{
    size_t at = route_is_go(path) ? find_flags(command->items) : 0;
    AUTO_FREE char *root = at ? find_root(path, environment) : NULL;
    if (!root)
        return NULL;
    AUTO_FREE char *self = install_find_self();
    AUTO_FREE char *wrapper = self ? quote(self) : NULL;
    AUTO_FREE char *parcel = make_parcel(is_hidden);
    if (!wrapper || !parcel || has_own_toolexec(command->items, root, environment)) {
        log_line("%s: its compilers are not gated: %s", path,
                 wrapper && parcel ? "it has a -toolexec already"
                                   : "-toolexec cannot hold our path and settings");
        return NULL;
    }
    words_take(command, text_format("-toolexec=%s " SHIM_TOOL " %s", wrapper, parcel));
    char *flag = command->items[command->count - 1];
    memmove(command->items + at + 1, command->items + at,
            (command->count - 1 - at) * sizeof *command->items);
    command->items[at] = flag;
    const char *change = "Go is static, so -toolexec sends its compilers through the gate.";
    log_line("%s: %s", path, change);
    return change;
}
