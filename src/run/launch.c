#include "run/launch.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exec.h"
#include "base/file.h"
#include "base/message.h"
#include "base/number.h"
#include "gate/supervisor.h"
#include "plan/environment.h"
#include "plan/explain.h"
#include "run/install.h"
#include "run/modes.h"
#include "run/survey.h"

#include <inttypes.h>
#include <string.h>

/* The resolved name comes first: Debian's /usr/lib/ccache/gcc is ccache. The name as given still
 * counts, for programs such as rustup that answer to many. */
static enum program_kind identify(const char *path, const struct settings *settings)
{
    AUTO_FREE char *resolved = realpath(path, NULL);
    enum program_kind kind = resolved ? program_kind(resolved, settings->compilers) : PROGRAM_OTHER;
    return kind != PROGRAM_OTHER ? kind : program_kind(path, settings->compilers);
}

/* With no shim to catch the compiler behind it, ccache is the only handle on that compiler. The
 * others compile elsewhere. */
static bool stands_in_for_compiler(const char *path, const struct settings *settings)
{
    AUTO_FREE char *resolved = realpath(path, NULL);
    if (!resolved || strcmp(text_basename(resolved), "ccache") != 0)
        return false;
    AUTO_FREE char *shim = settings->preload ? install_find_shim(settings) : NULL;
    return !shim;
}

static void apply_variables(const struct variables *variables)
{
    for (size_t i = 0; i < variables->set.count; i++)
        putenv(variables->set.items[i]);
    for (size_t i = 0; i < variables->unset.count; i++)
        unsetenv(variables->unset.items[i]);
    for (size_t i = 0; i < SETTING_TOTAL; i++)
        if (!SETTINGS[i].inherited)
            unsetenv(SETTINGS[i].variable);
}

static void begin_build(const struct survey *survey, const struct settings *settings)
{
    if (!environment_get(environ, VARIABLE_BUILD_ID)) {
        AUTO_FREE char *id = text_format("%" PRIx64 "-%x", epoch_ms(), (unsigned)getpid());
        setenv(VARIABLE_BUILD_ID, id, 1);
    }
    if (!settings->quiet && (settings->verbose || isatty(STDERR_FILENO))) {
        AUTO_FREE char *line = explain_in_brief(&survey->input, &survey->plan);
        message("%s", line);
    }
}

static int plan_and_exec(const char *path, enum program_kind kind, const struct options *options,
                         const struct settings *settings)
{
    static struct survey survey; /* the environment will point into it */
    survey_make(&survey, settings, &options->flags, options->command);
    if (kind == PROGRAM_OTHER) /* a cache is a launcher for one compile, not a build */
        begin_build(&survey, settings);
    apply_variables(&survey.plan.variables);
    char **command = survey.plan.command.items;
    return settings->seccomp ? modes_exec_seccomp(command) : exec_program(path, command);
}

int launch_command(const struct options *options, const struct settings *settings)
{
    char **command = options->command;
    if (settings->disable)
        return exec_program(command[0], command);
    if (settings->confine_bytes != UNKNOWN)
        return modes_exec_confine(options, settings);
    AUTO_FREE char *path = file_find_program(command[0]);
    if (!path) /* let execvp tell "not found" from "not permitted" */
        return exec_program(command[0], command);
    enum program_kind kind = identify(path, settings);
    if (!program_is_job(kind) && !(kind == PROGRAM_CACHE && stands_in_for_compiler(path, settings)))
        return plan_and_exec(path, kind, options, settings);
    if (!environment_get(environ, VARIABLE_IN_JOB)) {
        setenv(VARIABLE_IN_JOB, "1", 1);
        supervisor_run(path, command, kind, settings);
    }
    return exec_program(path, command);
}

int launch_caught(const char *path, char **argv, const struct settings *settings)
{
    if (!settings->disable)
        supervisor_run(path, argv, identify(path, settings), settings);
    return exec_program(path, argv);
}
