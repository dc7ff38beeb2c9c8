#include "supervise/cleanup.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static char *make_temp_dir(void)
{
    /* The compilers' own order of preference. */
    const char *parent = environment_get(environ, "TMPDIR");
    parent = parent ? parent : environment_get(environ, "TMP");
    parent = parent ? parent : environment_get(environ, "TEMP");
    char *dir = text_format("%s/buildguard.XXXXXX", parent ? parent : P_tmpdir);
    if (mkdtemp(dir))
        return dir;
    free(dir);
    return NULL;
}

void scraps_prepare(struct scraps *scraps, const struct words *outputs)
{
    *scraps = (struct scraps){
        .temp_dir = make_temp_dir(),
        .outputs = outputs,
        .before = must(calloc(outputs->count + 1, sizeof *scraps->before)),
    };
    clock_gettime(CLOCK_REALTIME_COARSE, &scraps->began); /* the clock that stamps files */
    for (size_t i = 0; i < outputs->count; i++)
        stat(outputs->items[i], &scraps->before[i]);
}

static bool is_earlier(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

static bool was_written(const struct stat *before, const struct stat *now)
{
    return before->st_ino != now->st_ino || before->st_size != now->st_size ||
           is_earlier(before->st_mtim, now->st_mtim) || is_earlier(now->st_mtim, before->st_mtim);
}

/* Whether name is head, then random_length hexadecimal digits, then tail. */
static bool has_shape(const char *name, const char *head, size_t random_length, const char *tail)
{
    if (!text_starts_with(name, head))
        return false;
    name += strlen(head);
    return strspn(name, "0123456789abcdef") >= random_length &&
           strcmp(name + random_length, tail) == 0;
}

/* clang writes x.o as x-1a2b3c4d.o.tmp, and lld as x.o.tmp1a2b3c4, and they rename it at the end.
 */
static void remove_drafts(const char *output, struct timespec began)
{
    const char *name = text_basename(output), *dot = strrchr(name, '.');
    const char *extension = dot ? dot : "";
    AUTO_FREE char *clang_head =
        text_format("%.*s-", (int)(strlen(name) - strlen(extension)), name);
    AUTO_FREE char *clang_tail = text_format("%s.tmp", extension);
    AUTO_FREE char *lld_head = text_format("%s.tmp", name);
    AUTO_FREE char *dir = text_format("%.*s.", (int)(name - output), output);
    DIR *listing = opendir(dir);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if ((has_shape(entry->d_name, clang_head, 8, clang_tail) ||
             has_shape(entry->d_name, lld_head, 7, "")) &&
            fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && !is_earlier(status.st_ctim, began))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

void scraps_remove_outputs(const struct scraps *scraps)
{
    for (size_t i = 0; i < scraps->outputs->count; i++) {
        const char *output = scraps->outputs->items[i];
        AUTO_FREE char *target = realpath(output, NULL);
        struct stat now;
        if (target && stat(target, &now) == 0 && S_ISREG(now.st_mode) &&
            was_written(&scraps->before[i], &now))
            unlink(target);
        remove_drafts(output, scraps->began);
    }
}

void scraps_remove_temp_dir(const struct scraps *scraps, bool with_content)
{
    if (scraps->temp_dir && with_content)
        file_remove_tree(scraps->temp_dir);
    else if (scraps->temp_dir)
        rmdir(scraps->temp_dir);
}

void scraps_free(struct scraps *scraps)
{
    free(scraps->temp_dir);
    free(scraps->before);
}
