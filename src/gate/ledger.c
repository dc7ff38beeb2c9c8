#include "gate/ledger.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "gate/runtime_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Raise it with any change to struct ledger_file. It is part of the file's name, as is the size,
 * so that releases and architectures with other layouts keep apart. */
#define LEDGER_VERSION 1
#define LEDGER_MAGIC UINT64_C(0x726567646c646762)
#define LEDGER_PREFIX "ledger-"

/* Short-lived cgroups would otherwise fill /dev/shm with one ledger each. */
#define ABANDONED_AFTER_S 60

static char *ledger_name(const struct machine *machine)
{
    const char *cgroup = memory_lowest(&machine->memory)->dir;
    struct stat status = {0};
    if (cgroup && !machine->kernel.sysroot)
        stat(cgroup, &status);
    return text_format(LEDGER_PREFIX "%d.%zx-%jx-%jx", LEDGER_VERSION, sizeof(struct ledger_file),
                       (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

/* A length of 0 means the whole file. */
static bool is_locked(int fd, off_t start, off_t length)
{
    struct flock lock = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return fcntl(fd, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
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
            time(NULL) - status.st_mtime > ABANDONED_AFTER_S && !is_locked(fd, 0, 0))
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

bool ledger_open(struct ledger *ledger, const struct machine *machine,
                 const struct settings *settings, enum ledger_mode mode)
{
    AUTO_FREE char *name = ledger_name(machine);
    *ledger = (struct ledger){.fd = -1};
    for (int choice = 0; choice < RUNTIME_DIR_CHOICES && ledger->fd < 0; choice++) {
        AUTO_FREE char *dir = runtime_dir(settings, choice, mode == LEDGER_CREATE);
        if (dir)
            ledger->fd = open_file(dir, name, mode);
    }
    if (ledger->fd < 0)
        return false;
    void *file =
        mmap(NULL, sizeof *ledger->file, PROT_READ | PROT_WRITE, MAP_SHARED, ledger->fd, 0);
    if (file == MAP_FAILED) {
        close(ledger->fd);
        return false;
    }
    mapped_file = ledger->file = file;
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &callers_bus_action);
    return true;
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

size_t ledger_extent(const struct ledger *ledger)
{
    return (size_t)min_u64(ledger->file->slot_extent, LEDGER_SLOTS);
}

void ledger_extend_to(struct ledger *ledger, const struct ledger_slot *slot)
{
    struct ledger_file *file = ledger->file;
    uint32_t index = (uint32_t)(slot - file->slots), extent = file->slot_extent;
    while (extent <= index && !atomic_compare_exchange_weak(&file->slot_extent, &extent, index + 1))
        continue;
}

static struct ledger_slot *occupy(struct ledger *ledger, struct ledger_slot *slot)
{
    slot->state = 0;
    slot->entry = (struct ledger_entry){0};
    ledger_extend_to(ledger, slot);
    return slot;
}

struct ledger_slot *ledger_claim(struct ledger *ledger)
{
    /* Slots that look free are tried first, then those whose owners may be dead. */
    uint64_t now_ms = monotonic_ms();
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < LEDGER_SLOTS; i++) {
            struct ledger_slot *slot = &ledger->file->slots[i];
            if (pass == 0 ? slot->state != 0 : !ledger_slot_is_overdue(slot, now_ms))
                continue;
            struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = i, .l_len = 1};
            if (fcntl(ledger->fd, F_SETLK, &lock) == 0)
                return occupy(ledger, slot);
            if (errno != EAGAIN && errno != EACCES)
                return NULL;
        }
    }
    errno = EAGAIN;
    return NULL;
}

bool ledger_slot_is_held(const struct ledger *ledger, const struct ledger_slot *slot)
{
    return is_locked(ledger->fd, slot - ledger->file->slots, 1);
}

static int by_ticket(const void *first, const void *second)
{
    const struct ledger_entry *a = first, *b = second;
    return (a->job.ticket > b->job.ticket) - (a->job.ticket < b->job.ticket);
}

struct ledger_entry *ledger_list(const struct ledger *ledger, size_t *count)
{
    size_t extent = ledger_extent(ledger);
    struct ledger_entry *entries = must(calloc(extent + 1, sizeof *entries));
    *count = 0;
    for (size_t i = 0; i < extent; i++) {
        const struct ledger_slot *slot = &ledger->file->slots[i];
        uint32_t state = slot->state;
        if (!state || !ledger_slot_is_held(ledger, slot))
            continue;
        struct ledger_entry *entry = &entries[(*count)++];
        *entry = slot->entry;
        entry->job.state = state;
        if (ledger_slot_is_overdue(slot, monotonic_ms()))
            entry->job.flags |= JOB_STOPPED;
        entry->compiler[sizeof entry->compiler - 1] = entry->file[sizeof entry->file - 1] = '\0';
    }
    qsort(entries, *count, sizeof *entries, by_ticket);
    return entries;
}

bool ledger_slot_is_overdue(const struct ledger_slot *slot, uint64_t now_ms)
{
    uint64_t due_ms = slot->due_ms;
    /* A time far ahead is from before a reboot. */
    return now_ms > add_u64(due_ms, LEDGER_OVERDUE_MS) || due_ms > now_ms + LEDGER_MAX_SLEEP_MS * 2;
}
