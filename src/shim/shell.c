/* system and popen. The C library starts their shell by internal calls that no preload can see,
 * and with this process's environment. The guard is hidden from that, so the shell is told to put
 * it in, and to replace itself by a second shell that runs the command. */
#include "base/environment.h"
#include "shim/host.h"
#include "shim/preload_list.h"
#include "shim/route.h"
#include "shim/system.h"

/* The kernel's limit on one argument. */
#define MAX_COMMAND_BYTES ((size_t)128 << 10)

struct script {
    size_t length; /* it does not fit if this reaches MAX_COMMAND_BYTES */
    char text[MAX_COMMAND_BYTES];
};

static void add(struct script *script, const char *text, bool is_quoted)
{
    for (; *text; text++) {
        const char *piece = is_quoted && *text == '\'' ? "'\\''" : (char[]){*text, '\0'};
        for (; *piece && script->length < MAX_COMMAND_BYTES; piece++)
            script->text[script->length++] = *piece;
    }
}

/* Takes the place of an exec, and writes the shell's equivalent. */
static int write_script(const struct exec_call *call, const char *wrapper, char *const *argv,
                        char *const *environment)
{
    struct script *script = call->data;
    (void)wrapper;
    if (environment == call->environment)
        return 0;
    add(script, "export", false);
    for (char *const *entry = environment; *entry; entry++) {
        if (string_after(*entry, PRELOAD_ENTRY) || string_after(*entry, VARIABLE_CARRIED)) {
            add(script, " '", false);
            add(script, *entry, true);
            add(script, "'", false);
        }
    }
    add(script, "; exec /bin/sh -c -- '", false);
    add(script, argv[2], true);
    add(script, "' sh", false);
    return 0;
}

/* The script to run in place of the command, or NULL. */
static struct script *carry_guard(const char *command)
{
    const struct host *host = host_get();
    /* Whether the shell takes such a command for an option depends on the C library. */
    if (!command || host->is_left_alone || *command == '-' || *command == '+')
        return NULL;
    int callers_errno = errno;
    struct script *script = system_map(sizeof *script);
    struct exec_call call = {
        .path = "/bin/sh",
        .argv = (char *[]){"sh", "-c", (char *)command, NULL},
        .environment = environ,
        .path_is_a_guess = true,
        .is_spawn = true,
        .start = write_script,
        .data = script,
    };
    if (script)
        route_call(&host->guard, &call);
    if (script && (script->length == 0 || script->length == MAX_COMMAND_BYTES)) {
        system_unmap(script, sizeof *script);
        script = NULL;
    }
    errno = callers_errno;
    return script;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORTED int system(const char *command)
{
    struct script *script = carry_guard(command);
    int status = host_get()->next.system(script ? script->text : command);
    if (script)
        system_unmap(script, sizeof *script);
    return status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    struct script *script = carry_guard(command);
    FILE *stream = host_get()->next.popen(script ? script->text : command, mode);
    if (script)
        system_unmap(script, sizeof *script);
    return stream;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
