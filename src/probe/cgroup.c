#include "probe/cgroup.h"

#include "base/cleanup.h"
#include "base/text.h"

#include <string.h>

#define USUAL_MOUNT_POINT "/sys/fs/cgroup"

struct membership {
    int version; /* 0 when it is not known */
    char *path;
};

struct mount {
    int version;
    char *root;
    char *point;
};

/* Lines are "ID:CONTROLLERS:PATH". A v1 hierarchy that names the controller owns it, even where v2
 * is mounted too. */
static struct membership find_membership(const char *text, const char *controller)
{
    AUTO_FREE char *copy = must(strdup(text ? text : ""));
    const char *path = "/";
    int version = 0;
    for (char *rest = copy, *line; version != 1 && (line = strsep(&rest, "\r\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line || line[0] != '/')
            continue;
        if (!*controllers || text_list_has(controllers, ",", controller)) {
            version = *controllers ? 1 : 2;
            path = line;
        }
    }
    return (struct membership){version, must(strdup(path))};
}

/* The kernel writes blanks and backslashes in mount paths as three octal digits. */
static char *unescape(char *path)
{
    char *out = path;
    for (const char *in = path; *in; in++) {
        if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return path;
}

/* Lines are "ID PARENT DEVICE ROOT POINT OPTIONS [TAG]... - TYPE SOURCE CONTROLLERS". */
static bool parse_mount(char *line, const char *controller, struct mount *mount)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    *tail = '\0';
    tail += strlen(" - ");
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    if (strcmp(type, "cgroup2") == 0)
        mount->version = 2;
    else if (strcmp(type, "cgroup") == 0 && tail && text_list_has(tail, ",", controller))
        mount->version = 1;
    else
        return false;
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    char *root = strsep(&line, " "), *point = strsep(&line, " ");
    if (!root || !point || root[0] != '/' || point[0] != '/')
        return false;
    mount->root = unescape(root);
    mount->point = unescape(point);
    return true;
}

/* The part of path below root: empty, or beginning with a slash. NULL if it lies outside. */
static const char *path_below(const char *root, const char *path)
{
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(path, root, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    if (text_list_has(path + length, "/", ".."))
        return NULL;
    return strcmp(path + length, "/") == 0 ? "" : path + length;
}

/* The best mount holds our cgroup, and shows most of its ancestors. */
static bool is_better(const struct mount *mount, const struct mount *best, const char *path)
{
    if (!best->version || strcmp(mount->point, best->point) == 0)
        return true; /* a later mount hides an earlier one at the same point */
    if (mount->version != best->version)
        return mount->version == 1;
    const char *below = path_below(mount->root, path), *best_below = path_below(best->root, path);
    return below && (!best_below || strlen(below) > strlen(best_below));
}

static struct mount choose_mount(char *table, const struct membership *member,
                                 const char *controller)
{
    struct mount best = {0}, mount;
    for (char *line; (line = strsep(&table, "\r\n"));) {
        if (parse_mount(line, controller, &mount) &&
            (!member->version || mount.version == member->version) &&
            is_better(&mount, &best, member->path))
            best = mount;
    }
    return best;
}

struct cgroup cgroup_locate(const char *membership, const char *mountinfo, const char *controller)
{
    struct membership member = find_membership(membership, controller);
    AUTO_FREE char *path = member.path;
    AUTO_FREE char *table = must(strdup(mountinfo ? mountinfo : ""));
    AUTO_FREE char *usual_v1_point = text_format(USUAL_MOUNT_POINT "/%s", controller);
    struct mount mount = member.version == 1 ? (struct mount){1, "/", usual_v1_point}
                                             : (struct mount){2, "/", USUAL_MOUNT_POINT};
    if (*table)
        mount = choose_mount(table, &member, controller);
    if (!mount.version)
        return (struct cgroup){0};
    const char *below = path_below(mount.root, path);
    return (struct cgroup){
        .version = mount.version,
        .dir = text_format("%s%s", mount.point, below ? below : ""),
        .mount_length = strlen(mount.point),
        .located = below && member.version,
    };
}

void cgroups_find(const struct kernel *kernel, struct cgroups *cgroups)
{
    AUTO_FREE char *membership = kernel_read(kernel, "/proc/self", "cgroup");
    AUTO_FREE char *mountinfo = kernel_read(kernel, "/proc/self", "mountinfo");
    cgroups->memory = cgroup_locate(membership, mountinfo, "memory");
    cgroups->cpu = cgroup_locate(membership, mountinfo, "cpu");
    cgroups->pids = cgroup_locate(membership, mountinfo, "pids");
}

void cgroups_free(struct cgroups *cgroups)
{
    free(cgroups->memory.dir);
    free(cgroups->cpu.dir);
    free(cgroups->pids.dir);
}

char *cgroup_walk(const struct cgroup *cgroup, char *level)
{
    if (!level)
        return cgroup->version ? must(strdup(cgroup->dir)) : NULL;
    char *slash = strrchr(level + cgroup->mount_length, '/');
    if (!slash) {
        free(level);
        return NULL;
    }
    *slash = '\0';
    return level;
}
