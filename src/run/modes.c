#include "run/modes.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/number.h"
#include "base/private_file.h"
#include "run/install.h"
#include "run/start.h"

#include <inttypes.h>

struct mode {
    const char *flag;
    const char *library;
};

static const struct mode CONFINE = {"confine", "libcgroup"};
static const struct mode SECCOMP = {"seccomp", "libseccomp"};

/* The helper's path, for the caller to free; or else NULL, with a message. */
static char *find_helper(const struct mode *mode)
{
    AUTO_FREE char *name = text_format("buildguard-%s", mode->flag);
    char *path = private_file_find(name);
    if (!path)
        message("--%s is not in this installation: it needs a build from source with %s",
                mode->flag, mode->library);
    return path;
}

static bool is_installed(const struct mode *mode)
{
    AUTO_FREE char *path = find_helper(mode);
    return path != NULL;
}

bool modes_are_installed(const struct settings *settings)
{
    return (settings->confine_bytes == UNKNOWN || is_installed(&CONFINE)) &&
           (!settings->seccomp || is_installed(&SECCOMP));
}

/* Runs the helper with the words in arguments, then those in command. */
static int exec_helper(const struct handover *handover, const struct mode *mode,
                       char *const *arguments, char *const *command)
{
    AUTO_FREE char *path = find_helper(mode);
    if (!path)
        return STATUS_OWN_FAILURE;
    AUTO_WORDS struct words argv = {0};
    words_add(&argv, path);
    words_add_all(&argv, arguments);
    words_add_all(&argv, command);
    /* The file is there, so what was not found is its loader, as with the tarball on Alpine. */
    if (start_helper(handover, argv.items) == STATUS_NOT_FOUND)
        message("--%s was built for a C library that this system lacks", mode->flag);
    return STATUS_OWN_FAILURE;
}

int modes_exec_confine(struct handover *handover, const struct options *options,
                       const struct settings *settings)
{
    for (size_t i = 0; i < SETTING_TOTAL; i++)
        if (options->flags.values[i])
            setenv(SETTINGS[i].variable, options->flags.values[i], 1);
    handover_unset(handover, setting_find("confine")->variable);
    AUTO_FREE char *bytes = text_format("%" PRIu64, settings->confine_bytes);
    AUTO_FREE char *self = install_find_self();
    return exec_helper(handover, &CONFINE, (char *[]){bytes, self, "--", NULL}, options->command);
}

int modes_exec_seccomp(const struct handover *handover, const char *shim, char *const *command)
{
    return exec_helper(handover, &SECCOMP, (char *[]){shim ? (char *)shim : "", NULL}, command);
}
