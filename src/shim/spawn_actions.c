/* No function reads a list of actions, so these are the layouts that glibc and musl have had ever
 * since they could change the directory. An action that is not known makes the answer unknown. */
#include "shim/spawn_actions.h"

#include "base/freestanding.h"

struct action_list {
    int glibc_capacity; /* 0 under musl */
    int glibc_count;
    const void *actions;
};

enum {
    GLIBC_CHDIR = 3,
    GLIBC_FCHDIR,
    GLIBC_CLOSEFROM,
    GLIBC_TCSETPGRP
};

struct glibc_action {
    int kind;
    union {
        int fd;
        const char *path;
        struct {
            int fd;
            const char *path;
            int flags, mode;
        } largest;
    };
};

enum {
    MUSL_CHDIR = 4,
    MUSL_FCHDIR
};

struct musl_action {
    const struct musl_action *next, *previous;
    int kind, fd, source_fd, flags, mode;
    char path[];
};

/* The directory after a change to path or, if that is NULL, to fd. */
static const char *change(const char *dir, const char *path, int fd, char *buffer)
{
    if (!dir || *dir)
        return NULL;
    if (!path)
        string_append_number(string_append(buffer, "/proc/self/fd/"), (unsigned)fd);
    return path ? path : buffer;
}

const char *spawn_actions_find_dir(const posix_spawn_file_actions_t *actions, char *buffer)
{
    const char *dir = "";
    struct action_list list = {0, 0, NULL};
    if (actions)
        string_append_bytes((char *)&list, (const char *)actions, sizeof list);
    for (int i = 0; i < list.glibc_count; i++) {
        const struct glibc_action *action = (const struct glibc_action *)list.actions + i;
        if (action->kind > GLIBC_TCSETPGRP)
            return NULL;
        if (action->kind == GLIBC_CHDIR)
            dir = change(dir, action->path, -1, buffer);
        else if (action->kind == GLIBC_FCHDIR)
            dir = change(dir, NULL, action->fd, buffer);
    }
    for (const struct musl_action *action = list.glibc_capacity ? NULL : list.actions; action;
         action = action->next) {
        if (action->kind > MUSL_FCHDIR)
            return NULL;
        if (action->kind >= MUSL_CHDIR)
            dir = change(dir, action->kind == MUSL_CHDIR ? action->path : NULL, action->fd, buffer);
    }
    return dir;
}
