#include "run/install.h"

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/private_file.h"
#include "ledger/runtime_dir.h"
#include "plan/shim_names.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

char *install_find_self(void)
{
    return realpath("/proc/self/exe", NULL);
}

/* The loader splits LD_PRELOAD at blanks and colons, and expands dollars, with no escape. */
static bool is_preloadable(const char *path)
{
    return !strpbrk(path, " :$");
}

static bool ensure_link(const char *target, const char *link)
{
    char first_byte;
    if (!is_preloadable(link))
        return false;
    /* An archive that cannot hold links leaves a copy in the link's place, which will not do. */
    return readlink(link, &first_byte, 1) > 0 || symlink(target, link) == 0 ||
           (errno == EEXIST && readlink(link, &first_byte, 1) > 0);
}

/* The hash keeps the links of different installations apart. */
static char *link_in_runtime_dir(const struct settings *settings, const char *target,
                                 const char *name)
{
    for (int choice = 0; choice < RUNTIME_DIR_CHOICES; choice++) {
        AUTO_FREE char *dir = runtime_dir(settings, choice, true);
        char *link =
            dir ? text_format("%s/%016" PRIx64 "-%s", dir, hash_text(0, target), name) : NULL;
        if (link && ensure_link(target, link))
            return link;
        free(link);
    }
    log_line("cannot make a link to %s in any runtime directory", target);
    return NULL;
}

char *install_find_shim(const struct settings *settings)
{
    AUTO_FREE char *shim = private_file_find(SHIM_FILE);
    if (!shim)
        return NULL;
    char *link = text_format("%.*s" SHIM_LINK, (int)(text_basename(shim) - shim), shim);
    if (ensure_link(SHIM_FILE, link))
        return link;
    free(link);
    return link_in_runtime_dir(settings, shim, SHIM_LINK);
}

char *install_link_self(const struct settings *settings, const char *name)
{
    AUTO_FREE char *self = install_find_self();
    return self ? link_in_runtime_dir(settings, self, name) : NULL;
}
