#include "confine/group.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "confine/subtree.h"
#include "probe/kernel.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <libcgroup.h>
#include <string.h>
#include <sys/stat.h>

#define CONTROLLER "memory"
#define AUTO_HANDLE __attribute__((cleanup(cgroup_free)))

static const struct kernel KERNEL = {0};

static char *library_failure(const char *action, const struct group *group, int error)
{
    return text_format("cannot %s %s: %s", action, group->dir, cgroup_strerror(error));
}

static struct cgroup *new_handle(const struct group *group)
{
    struct cgroup *handle = must(cgroup_new_cgroup(group->name));
    must(cgroup_add_controller(handle, CONTROLLER));
    return handle;
}

static int set_value(const struct group *group, const char *name, uint64_t value)
{
    AUTO_HANDLE struct cgroup *handle = new_handle(group);
    int error = cgroup_add_value_uint64(cgroup_get_controller(handle, CONTROLLER), name, value);
    return error ? error : cgroup_modify_cgroup(handle);
}

/* With swap, a hog would bring the machine to a crawl and never be killed. The files are absent
 * where the kernel keeps no account of swap. */
static void forbid_swap(const struct group *group, uint64_t limit_bytes)
{
    if (group->version == 2)
        set_value(group, "memory.swap.max", 0);
    else if (set_value(group, "memory.memsw.limit_in_bytes", limit_bytes) != 0)
        set_value(group, "memory.swappiness", 0);
}

static char *set_limit(const struct group *group, uint64_t limit_bytes)
{
    const char *name = group->version == 2 ? "memory.max" : "memory.limit_in_bytes";
    int error = set_value(group, name, limit_bytes);
    if (error)
        return library_failure("set the limit of", group, error);
    if (kernel_read_number(&KERNEL, group->dir, name) > limit_bytes)
        return text_format("%s/%s did not take the limit", group->dir, name);
    forbid_swap(group, limit_bytes);
    return NULL;
}

/* libcgroup knows one mount of a hierarchy. Under any other, our name for the group would lead it
 * out of the caller's subtree. */
static char *find_name(struct group *group)
{
    AUTO_FREE char *mount_point = NULL;
    int error = cgroup_init();
    if (!error)
        error = cgroup_get_subsys_mount_point(CONTROLLER, &mount_point);
    if (error)
        return text_format("libcgroup finds no memory controller: %s", cgroup_strerror(error));
    if (!text_starts_with(group->dir, mount_point) || group->dir[strlen(mount_point)] != '/')
        return text_format("libcgroup uses the mount %s, which does not hold %s", mount_point,
                           group->parent_dir);
    group->name = group->dir + strlen(mount_point) + 1;
    return NULL;
}

/* On v2 libcgroup would write to every ancestor first, which a delegated user may not do. */
static char *make_directory(struct group *group)
{
    if (group->version == 1) {
        AUTO_HANDLE struct cgroup *handle = new_handle(group);
        int error = cgroup_create_cgroup(handle, true);
        return error ? library_failure("create", group, error) : NULL;
    }
    char *failure = subtree_open(group->parent_dir, group->dir, &group->side_dir);
    if (!failure && mkdir(group->dir, 0755) != 0)
        failure = text_format("cannot create %s: %s", group->dir, strerror(errno));
    return failure;
}

char *group_create(struct group *group, int version, const char *parent_dir, uint64_t limit_bytes)
{
    /* The time keeps containers apart that share a cgroup and number their processes alike. */
    *group = (struct group){
        .version = version,
        .parent_dir = must(strdup(parent_dir)),
        .dir = text_format("%s/buildguard-%d-%" PRIx64, parent_dir, getpid(), epoch_ms()),
    };
    if (access(parent_dir, W_OK) != 0)
        return text_format("cannot write to %s: %s", parent_dir, strerror(errno));
    char *failure = find_name(group);
    if (failure)
        return failure;
    if ((failure = make_directory(group)) || (failure = set_limit(group, limit_bytes)))
        group_remove(group);
    return failure;
}

char *group_enter(const struct group *group)
{
    AUTO_HANDLE struct cgroup *handle = new_handle(group);
    int error = cgroup_attach_task_pid(handle, getpid());
    return error ? library_failure("enter", group, error) : NULL;
}

static int has_processes(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)place;
    AUTO_FREE char *pids = type == FTW_D ? kernel_read(&KERNEL, path, "cgroup.procs") : NULL;
    return pids && *pids;
}

bool group_is_populated(const struct group *group)
{
    return nftw(group->dir, has_processes, 8, FTW_PHYS) > 0;
}

uint64_t group_oom_kills(const struct group *group)
{
    const char *name = group->version == 2 ? "memory.events" : "memory.oom_control";
    return known_or(kernel_read_key(&KERNEL, group->dir, name, "oom_kill"), 0);
}

void group_remove(const struct group *group)
{
    AUTO_HANDLE struct cgroup *handle = new_handle(group);
    cgroup_delete_cgroup_ext(handle, CGFLAG_DELETE_RECURSIVE | CGFLAG_DELETE_IGNORE_MIGRATION);
    if (group->side_dir)
        subtree_close(group->parent_dir, group->side_dir);
}
