#include "ctl/commands.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/number.h"
#include "store/files.h"

#include <errno.h>
#include <string.h>

/* By name, because the state directory may be one that holds the user's own files too. */
static const char *const STATE_FILES[] = {JOURNAL_FILE,      JOURNAL_OLDER_FILE,
                                          BUILDS_FILE,       BUILDS_OLDER_FILE,
                                          HISTORY_JOBS_FILE, HISTORY_FAMILIES_FILE};

int command_clear(const struct request *request)
{
    AUTO_FREE char *dir = settings_state_dir(&request->settings, environ);
    int status = 0;
    for (size_t i = 0; dir && i < COUNT_OF(STATE_FILES); i++) {
        AUTO_FREE char *path = text_format("%s/%s", dir, STATE_FILES[i]);
        if (unlink(path) == 0 || errno == ENOENT)
            continue;
        if (!status)
            message("cannot remove %s: %s", path, strerror(errno));
        status = STATUS_OWN_FAILURE;
    }
    return status;
}
