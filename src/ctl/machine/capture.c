/* Runs the probes and copies what they read, so that the list of files cannot fall behind. */
#include "ctl/commands.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/message.h"
#include "base/number.h"
#include "probe/cpu_usage.h"
#include "probe/gpu_sources.h"
#include "probe/pids.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

struct capture {
    const char *dir;
    int error; /* the first */
};

/* Other mounts name servers, users and private paths, and the status holds ids. */
static const struct {
    const char *path;
    const char *kept; /* what a line must contain */
} FILTERS[] = {
    {"/proc/self/mountinfo", " - cgroup"},
    {"/proc/self/status", "Cpus_allowed_list:"},
    {"/proc/stat", "cpu"},
    {"/proc/vmstat", "oom_kill "},
};

static const char *kept_text(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(FILTERS); i++) {
        if (strcmp(path, FILTERS[i].path) == 0)
            return FILTERS[i].kept;
    }
    return "";
}

static bool write_lines(int fd, const char *content, const char *kept)
{
    for (const char *line = content; *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        if (memmem(line, length, kept, strlen(kept)) && !file_write_all(fd, line, length))
            return false;
        line += length;
    }
    return true;
}

static void copy_file(void *context, const char *path, const char *content)
{
    struct capture *capture = context;
    /* When a capture is captured again, its mount table could name a path outside the copy. */
    if (capture->error || strstr(path, "/../"))
        return;
    int fd = file_open_in(capture->dir, path, O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0 || !write_lines(fd, content, kept_text(path)))
        capture->error = errno;
    if (fd >= 0 && close(fd) != 0 && !capture->error)
        capture->error = errno;
}

static void run_probes(const struct kernel *kernel)
{
    struct machine machine;
    machine_probe(kernel, &machine);
    memory_oom_kills(kernel, &machine.cgroups.memory);
    pids_refusals(kernel, &machine.cgroups.pids);

    struct cpu_meter meter;
    cpu_meter_open(&machine, &meter);
    cpu_meter_read(&meter, 0);
    cpu_meter_close(&meter);
    machine_free(&machine);

    struct gpus gpus = {.kernel = kernel};
    amdgpu_find(&gpus);
    gpus_close(&gpus);
}

static bool has_entries(const char *path)
{
    DIR *dir = opendir(path);
    if (!dir)
        return false;
    const struct dirent *entry;
    while ((entry = readdir(dir)) && text_list_has(". ..", " ", entry->d_name))
        continue;
    bool found = entry != NULL;
    closedir(dir);
    return found;
}

int command_capture(const struct request *request)
{
    struct capture capture = {.dir = request->operands.items[0]};
    /* Files left by another capture would pass for this machine's. */
    if (has_entries(capture.dir)) {
        message("cannot capture into %s: it is not empty", capture.dir);
        return STATUS_OWN_FAILURE;
    }
    run_probes(&(struct kernel){request->settings.sysroot, copy_file, &capture});
    if (!capture.error)
        return 0;
    message("cannot capture into %s: %s", capture.dir, strerror(capture.error));
    return STATUS_OWN_FAILURE;
}
