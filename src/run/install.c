#include "run/install.h"

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/number.h"
#include "config.h"
#include "ledger/runtime_dir.h"
#include "plan/shim_names.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

char *install_find_self(void)
{
    return realpath("/proc/self/exe", NULL);
}

/* The kernel gives our path free of links, so ".." can be resolved in the text. */
static char *beside_program(const char *relative_dir, const char *name)
{
    char dir[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", dir, sizeof dir - 1);
    if (length <= 0)
        return NULL;
    dir[length] = '\0';
    for (char *slash; (slash = strrchr(dir, '/')); relative_dir += strlen("../")) {
        *slash = '\0';
        if (!text_starts_with(relative_dir, "../"))
            break;
    }
    return text_format("%s/%s/%s", dir, relative_dir, name);
}

char *install_find_private(const char *name)
{
    /* The second is the layout of the build tree, whatever libdir was configured. */
    static const char *const DIRS[] = {BIN_TO_PKGLIB, "../lib/" PACKAGE};
    for (size_t i = 0; i < COUNT_OF(DIRS); i++) {
        char *path = beside_program(DIRS[i], name);
        if (path && access(path, R_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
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
    AUTO_FREE char *shim = install_find_private(SHIM_FILE);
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
