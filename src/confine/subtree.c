#include "confine/subtree.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "probe/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define CONTROL "cgroup.subtree_control"
#define PROCS "cgroup.procs"

/* A process that is exiting cannot be moved, and keeps its cgroup busy for a moment. */
#define REMOVE_TRIES 100
#define REMOVE_PAUSE_MS 10

static const struct kernel KERNEL = {0};

static bool write_text(const char *dir, const char *name, const char *text)
{
    AUTO_CLOSE int fd = file_open_in(dir, name, O_WRONLY);
    return fd >= 0 && file_write_all(fd, text, strlen(text));
}

static bool lists_memory(const char *dir, const char *name)
{
    AUTO_FREE char *controllers = kernel_read(&KERNEL, dir, name);
    return controllers && text_list_has(controllers, " \n", "memory");
}

static bool is_alone_in(const char *dir)
{
    AUTO_FREE char *pids = kernel_read(&KERNEL, dir, PROCS);
    return number_parse(pids) == (uint64_t)getpid();
}

char *subtree_open(const char *dir, const char *child_dir, char **side_dir)
{
    if (!lists_memory(dir, "cgroup.controllers"))
        return text_format("the memory controller is not delegated to %s", dir);
    if (lists_memory(dir, CONTROL) || write_text(dir, CONTROL, "+memory"))
        return NULL;
    if (errno == EBUSY) {
        if (!is_alone_in(dir))
            return text_format("%s holds other processes, so cgroup v2 allows no limit below it",
                               dir);
        *side_dir = text_format("%s.outside", child_dir);
        if (mkdir(*side_dir, 0755) == 0 && write_text(*side_dir, PROCS, "0") &&
            write_text(dir, CONTROL, "+memory"))
            return NULL;
    }
    return text_format("cannot enable the memory controller below %s: %s", dir, strerror(errno));
}

static void move_all(const char *from_dir, const char *to_dir)
{
    AUTO_FREE char *pids = kernel_read(&KERNEL, from_dir, PROCS);
    for (char *rest = pids, *pid; (pid = strsep(&rest, "\n"));)
        write_text(to_dir, PROCS, pid);
}

void subtree_close(const char *dir, const char *side_dir)
{
    write_text(dir, CONTROL, "-memory");
    for (int tries = 0; tries < REMOVE_TRIES; tries++) {
        move_all(side_dir, dir);
        if (rmdir(side_dir) == 0 || errno != EBUSY)
            return;
        sleep_ms(REMOVE_PAUSE_MS);
    }
}
