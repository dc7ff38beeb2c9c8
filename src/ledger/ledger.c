/* Finding, making and mapping the ledger's file. */
#include "ledger/ledger.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "ledger/runtime_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

/* Raise it with any change to struct ledger_file. It is part of the file's name, as is the size,
 * so that releases and architectures with other layouts keep apart. */
#define LEDGER_VERSION 1
#define LEDGER_MAGIC UINT64_C(0x726567646c646762)
#define LEDGER_PREFIX "ledger-"

/* Short-lived cgroups would otherwise fill /dev/shm with one ledger each. */
#define ABANDONED_AFTER_S 60

static char *name_stem(void)
{
    return text_format(LEDGER_PREFIX "%d.%zx-", LEDGER_VERSION, sizeof(struct ledger_file));
}

static char *ledger_name(const struct machine *machine)
{
    const char *cgroup = memory_lowest(&machine->memory)->dir;
    struct stat status = {0};
    if (cgroup && !machine->kernel.sysroot)
        stat(cgroup, &status);
    AUTO_FREE char *stem = name_stem();
    return text_format("%s%jx-%jx", stem, (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

static void remove_abandoned(const char *dir)
{
    DIR *listing = opendir(dir);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!text_starts_with(entry->d_name, LEDGER_PREFIX))
            continue;
        AUTO_CLOSE int fd = file_open_in(dir, entry->d_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 &&
            time(NULL) - status.st_mtime > ABANDONED_AFTER_S && !file_is_locked(fd, 0, 0))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

/* The file appears whole or not at all. Its blocks are allocated first, or a full tmpfs would
 * answer a later write to the mapping with SIGBUS. */
static void create_file(const char *dir, const char *path)
{
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(struct ledger_file))
        return; /* the attempt would end us with SIGXFSZ */
    remove_abandoned(dir);
    AUTO_FREE char *draft = text_format("%s.XXXXXX", path);
    AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return;
    uint64_t magic = LEDGER_MAGIC;
    if (posix_fallocate(fd, 0, sizeof(struct ledger_file)) == 0 &&
        file_write_all(fd, &magic, sizeof magic))
        (void)!link(draft, path); /* losing the race to another process is as good */
    unlink(draft);
}

static bool is_sound(int fd)
{
    struct stat status;
    uint64_t magic;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           status.st_size == sizeof(struct ledger_file) &&
           pread(fd, &magic, sizeof magic, 0) == sizeof magic && magic == LEDGER_MAGIC;
}

static int open_file(const char *dir, const char *name, enum ledger_mode mode)
{
    int fd = file_open_in(dir, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    bool absent = fd < 0 && errno == ENOENT;
    if (fd >= 0 && is_sound(fd))
        return fd;
    cleanup_close(&fd);
    if (mode == LEDGER_EXISTING)
        return -1;
    AUTO_FREE char *path = text_format("%s/%s", dir, name);
    if (!absent)
        unlink(path);
    create_file(dir, path);
    return open_file(dir, name, LEDGER_EXISTING);
}

static struct ledger_file *mapped_file;
static struct sigaction callers_bus_action;

/* Someone cut the file short under us. Blank memory in its place reads as a lost ledger. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    bool ours = (uintptr_t)info->si_addr - (uintptr_t)mapped_file < sizeof *mapped_file;
    if (!ours || mmap(mapped_file, sizeof *mapped_file, PROT_READ | PROT_WRITE,
                      MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

/* Takes over fd, which may be -1. */
static bool map_file(struct ledger *ledger, int fd)
{
    *ledger = (struct ledger){.fd = -1};
    void *file = fd < 0
                     ? MAP_FAILED
                     : mmap(NULL, sizeof *ledger->file, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (file == MAP_FAILED) {
        cleanup_close(&fd);
        return false;
    }
    *ledger = (struct ledger){fd, file};
    mapped_file = file;
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &callers_bus_action);
    return true;
}

bool ledger_open(struct ledger *ledger, const struct machine *machine,
                 const struct settings *settings, enum ledger_mode mode)
{
    AUTO_FREE char *name = ledger_name(machine);
    int fd = -1;
    for (int choice = 0; choice < RUNTIME_DIR_CHOICES && fd < 0; choice++) {
        AUTO_FREE char *dir = runtime_dir(settings, choice, mode == LEDGER_CREATE);
        if (dir)
            fd = open_file(dir, name, mode);
    }
    return map_file(ledger, fd);
}

void ledger_for_each(const struct settings *settings,
                     void (*visit)(const struct ledger *ledger, void *context), void *context)
{
    AUTO_FREE char *stem = name_stem();
    bool found = false;
    for (int choice = 0; choice < RUNTIME_DIR_CHOICES && !found; choice++) {
        AUTO_FREE char *dir = runtime_dir(settings, choice, false);
        DIR *listing = dir ? opendir(dir) : NULL;
        if (!listing)
            continue;
        for (const struct dirent *entry; (entry = readdir(listing));) {
            struct ledger ledger;
            if (text_starts_with(entry->d_name, stem) &&
                map_file(&ledger, open_file(dir, entry->d_name, LEDGER_EXISTING))) {
                found = true;
                visit(&ledger, context);
                ledger_close(&ledger);
            }
        }
        closedir(listing);
    }
}

void ledger_close(struct ledger *ledger)
{
    sigaction(SIGBUS, &callers_bus_action, NULL);
    munmap(ledger->file, sizeof *ledger->file);
    close(ledger->fd);
}

bool ledger_is_intact(const struct ledger *ledger)
{
    struct stat status;
    return ledger->file->magic == LEDGER_MAGIC && fstat(ledger->fd, &status) == 0 &&
           status.st_nlink > 0;
}
