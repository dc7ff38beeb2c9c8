/* Texts: /proc/self/cgroup, then /proc/self/mountinfo. */
#include "fuzz.h"

#include "probe/cgroup.h"

static void check_walk(const struct cgroup *cgroup)
{
    size_t last_length = SIZE_MAX;
    for (char *level = NULL; (level = cgroup_walk(cgroup, level));) {
        assert(text_starts_with(cgroup->dir, level) && strlen(level) < last_length);
        last_length = strlen(level);
    }
    assert(last_length == cgroup->mount_length);
}

static void check_place(const struct cgroup *cgroup)
{
    assert(cgroup->version == 1 || cgroup->version == 2);
    assert(cgroup->dir[0] == '/' && cgroup->mount_length <= strlen(cgroup->dir));
    const char *below = cgroup->dir + cgroup->mount_length;
    assert(!*below || *below == '/');
    assert(!text_list_has(below, "/", "..")); /* --confine writes there */
    check_walk(cgroup);
}

static void check_other_mounts_are_ignored(const struct cgroup *cgroup, const char *membership,
                                           const char *mountinfo)
{
    static const char OTHERS[] = "7 1 0:5 / /sys/fs/cgroup rw - tmpfs cgroup rw,memory\ntorn - \n";
    AUTO_FREE char *longer = text_format("%s%s\n%s", OTHERS, mountinfo, OTHERS);
    struct cgroup again = cgroup_locate(membership, longer, "memory");
    assert(again.version == cgroup->version && again.located == cgroup->located);
    assert(!again.version || strcmp(again.dir, cgroup->dir) == 0);
    free(again.dir);
}

void fuzz_one(const struct words *texts)
{
    const char *membership = fuzz_text(texts, 0), *mountinfo = fuzz_text(texts, 1);
    struct cgroup cgroup = cgroup_locate(membership, mountinfo, "memory");
    if (cgroup.version)
        check_place(&cgroup);
    else
        assert(!cgroup.dir && !cgroup.located && !cgroup_walk(&cgroup, NULL));
    if (mountinfo && *mountinfo)
        check_other_mounts_are_ignored(&cgroup, membership, mountinfo);
    free(cgroup.dir);
}
