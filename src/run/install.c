#include "run/install.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/private_file.h"
#include "base/sandbox.h"
#include "ledger/runtime_dir.h"
#include "plan/shim_names.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

char *install_find_self(void)
{
    return realpath("/proc/self/exe", NULL);
}

/* The loader splits LD_PRELOAD at blanks and colons, and expands dollars, with no escape. */
static bool is_preloadable(const char *path)
{
    return !strpbrk(path, " :$");
}

/* An archive that cannot hold links leaves a copy in a link's place, which will not do. */
static bool is_link_to(const char *link, const char *target)
{
    char first_byte;
    struct stat linked, wanted;
    return readlink(link, &first_byte, 1) > 0 && stat(link, &linked) == 0 &&
           stat(target, &wanted) == 0 && linked.st_dev == wanted.st_dev &&
           linked.st_ino == wanted.st_ino;
}

/* text is what a new link holds, which leads to target. Someone else may be making it too. */
static bool ensure_link(const char *link, const char *target, const char *text)
{
    if (!is_preloadable(link))
        return false;
    if (is_link_to(link, target))
        return true;
    if (!file_is_in_others_directory(link) && sandbox_allows_write(link))
        (void)!symlink(text, link);
    return is_link_to(link, target);
}

/* The hash keeps the links of different installations apart. dir may be NULL. */
static char *link_in(const char *dir, const char *target, const char *name)
{
    char *link = dir ? text_format("%s/%016" PRIx64 "-%s", dir, hash_text(0, target), name) : NULL;
    if (link && ensure_link(link, target, target))
        return link;
    free(link);
    return NULL;
}

/* Not the runtime directory: --print-env's output may outlast that, and another user could then
 * make it anew and have a library of theirs loaded. */
static char *find_private_dir(const struct settings *settings)
{
    AUTO_FREE char *given = settings_own_state_dir(settings, environ);
    AUTO_FREE char *dir = given ? file_absolute(given) : NULL;
    AUTO_FREE char *inside = dir ? text_format("%s/", dir) : NULL;
    if (!dir || !is_preloadable(dir) || !sandbox_allows_write(inside))
        return NULL;
    file_make_parents(inside, 0700);
    struct stat status;
    bool is_private = stat(dir, &status) == 0 && status.st_uid == geteuid() &&
                      !(status.st_mode & (S_IWGRP | S_IWOTH));
    return is_private ? must(strdup(dir)) : NULL;
}

char *install_find_shim(const struct settings *settings)
{
    AUTO_FREE char *shim = private_file_find(SHIM_FILE);
    if (!shim)
        return NULL;
    AUTO_FREE char *dir = must(strndup(shim, (size_t)(text_basename(shim) - shim)));
    char *name = text_format("%s" SHIM_LINK, dir);
    if (ensure_link(name, shim, SHIM_FILE))
        return name;
    free(name);
    name = text_format("%s" SHIM_DETOUR "/../" SHIM_FILE, dir);
    if (is_preloadable(name) && access(name, R_OK) == 0)
        return name;
    free(name);
    AUTO_FREE char *private_dir = find_private_dir(settings);
    if (!private_dir) /* the default one, in the home */
        private_dir = find_private_dir(&(struct settings){0});
    name = link_in(private_dir, shim, SHIM_LINK);
    if (!name)
        log_line("cannot make a link to %s, beside it or in a private state directory", shim);
    return name;
}

char *install_link_self(const struct settings *settings, const char *name)
{
    AUTO_FREE char *self = install_find_self();
    char *link = NULL;
    for (int choice = 0; choice < RUNTIME_DIR_CHOICES && self && !link; choice++) {
        AUTO_FREE char *dir = runtime_dir(settings, choice, true);
        link = link_in(dir, self, name);
    }
    return link;
}
