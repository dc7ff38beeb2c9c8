/* Finding, making and mapping the ledger's file. */
#include "ledger/ledger.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "ledger/layout.h"
#include "ledger/runtime_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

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
static int create_file(const char *dir, const char *path)
{
    remove_abandoned(dir);
    AUTO_FREE char *draft = text_format("%s.XXXXXX", path);
    AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    uint64_t magic = LEDGER_MAGIC;
    size_t size_bytes = sizeof(struct ledger_file);
    int error = file_may_grow(fd, size_bytes) ? posix_fallocate(fd, 0, (off_t)size_bytes) : EFBIG;
    /* Losing the race to another process is as good as winning it. */
    if (!error && (fchmod(fd, 0600) != 0 || !file_write_all(fd, &magic, sizeof magic) ||
                   (link(draft, path) != 0 && errno != EEXIST)))
        error = errno;
    unlink(draft);
    return -error;
}

static bool is_ours(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
           (status->st_mode & 0600) == 0600 && status->st_size == sizeof(struct ledger_file);
}

/* Returns the descriptor or a negative errno, which is -EBADMSG only if the file was seen to be no
 * ledger of ours. Any other error may pass, and other jobs may be using the file meanwhile. */
static int open_existing(const char *dir, const char *name)
{
    AUTO_FREE char *path = text_format("%s/%s", dir, name);
    struct stat status;
    int fd = file_open_in(dir, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) {
        int error = errno;
        return error != ENOENT && lstat(path, &status) == 0 && !is_ours(&status) ? -EBADMSG
                                                                                 : -error;
    }
    uint64_t magic = 0;
    int error = fstat(fd, &status) != 0 ? errno : is_ours(&status) ? 0 : EBADMSG;
    if (!error && pread(fd, &magic, sizeof magic, 0) < 0)
        error = errno;
    if (!error && magic == LEDGER_MAGIC)
        return fd;
    close(fd);
    return error ? -error : -EBADMSG;
}

static int open_or_create(const char *dir, const char *name)
{
    AUTO_FREE char *path = text_format("%s/%s", dir, name);
    int fd = open_existing(dir, name);
    if (fd == -EBADMSG) {
        log_line("replacing %s, which is not a sound ledger", path);
        unlink(path);
    }
    if (fd == -EBADMSG || fd == -ENOENT) {
        int error = create_file(dir, path);
        fd = error ? error : open_existing(dir, name);
    }
    return fd < 0 ? log_failure("open the ledger", path, -fd) : fd;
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

/* Takes over fd. With -1, it maps blank memory. */
static int map_file(struct ledger *ledger, int fd)
{
    void *file = mmap(NULL, sizeof *ledger->file, PROT_READ | PROT_WRITE,
                      fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    if (file == MAP_FAILED) {
        int error = log_failure("map", "the ledger", errno);
        cleanup_close(&fd);
        return error;
    }
    *ledger = (struct ledger){fd, file};
    mapped_file = file;
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &callers_bus_action);
    return 0;
}

/* After one of these, moving on to the next directory would only split the build in two. */
static bool may_pass(int error)
{
    return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -EINTR;
}

int ledger_open(struct ledger *ledger, const struct machine *machine,
                const struct settings *settings, enum ledger_mode mode)
{
    AUTO_FREE char *name = ledger_name(machine);
    int first_error = 0;
    for (int choice = 0; choice < RUNTIME_DIR_CHOICES; choice++) {
        AUTO_FREE char *dir = runtime_dir(settings, choice, mode == LEDGER_CREATE);
        int fd = -errno;
        if (dir)
            fd = mode == LEDGER_CREATE ? open_or_create(dir, name) : open_existing(dir, name);
        if (dir && fd >= 0)
            return map_file(ledger, fd);
        if (may_pass(fd))
            return fd;
        first_error = first_error ? first_error : fd;
    }
    return first_error;
}

int ledger_open_private(struct ledger *ledger)
{
    int error = map_file(ledger, -1);
    if (!error)
        ledger->file->magic = LEDGER_MAGIC;
    return error;
}

void ledger_for_each(const struct settings *settings,
                     void (*visit)(const struct ledger *ledger, void *context), void *context)
{
    AUTO_FREE char *stem = name_stem();
    /* The last choice only repeats the first. */
    for (int choice = 0; choice < RUNTIME_DIR_CHOICES - 1; choice++) {
        AUTO_FREE char *dir = runtime_dir(settings, choice, false);
        DIR *listing = dir ? opendir(dir) : NULL;
        if (!listing)
            continue;
        for (const struct dirent *entry; (entry = readdir(listing));) {
            struct ledger ledger;
            int fd = text_starts_with(entry->d_name, stem) ? open_existing(dir, entry->d_name) : -1;
            if (fd >= 0 && map_file(&ledger, fd) == 0) {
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
    cleanup_close(&ledger->fd);
}

bool ledger_is_intact(const struct ledger *ledger)
{
    struct stat status;
    return ledger->file->magic == LEDGER_MAGIC &&
           (fstat(ledger->fd, &status) != 0 || status.st_nlink > 0);
}

struct ledger_totals ledger_read_totals(const struct ledger *ledger)
{
    return (struct ledger_totals){ledger->file->restart_total, ledger->file->kernel_kill_total,
                                  ledger->file->spill_total};
}
