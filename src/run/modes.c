#include "run/modes.h"

#include "base/cleanup.h"
#include "base/exec.h"
#include "base/message.h"
#include "run/install.h"

#include <inttypes.h>

/* Runs the helper with the words in arguments, then those in command. */
static int exec_helper(const char *mode, const char *library, char *const *arguments,
                       char *const *command)
{
    AUTO_FREE char *name = text_format("buildguard-%s", mode);
    AUTO_FREE char *path = install_find_private(name);
    if (!path) {
        message("--%s is not in this installation: it needs a build from source with %s", mode,
                library);
        return STATUS_OWN_FAILURE;
    }
    AUTO_WORDS struct words argv = {0};
    words_add(&argv, path);
    while (*arguments)
        words_add(&argv, *arguments++);
    while (*command)
        words_add(&argv, *command++);
    exec_program(path, argv.items);
    return STATUS_OWN_FAILURE;
}

int modes_exec_confine(const struct options *options, const struct settings *settings)
{
    for (size_t i = 0; i < SETTING_TOTAL; i++)
        if (options->flags.values[i])
            setenv(SETTINGS[i].variable, options->flags.values[i], 1);
    unsetenv(setting_find("confine")->variable);
    AUTO_FREE char *bytes = text_format("%" PRIu64, settings->confine_bytes);
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    return exec_helper("confine", "libcgroup", (char *[]){bytes, self, "--", NULL},
                       options->command);
}

int modes_exec_seccomp(char *const *command)
{
    return exec_helper("seccomp", "libseccomp", (char *[]){NULL}, command);
}
