#include "spill/account.h"

#include "spill/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

static struct spill_control *control;
static struct spill_account *own;
static bool has_had_its_memory;

/* A daemon can outlive the supervisor, and the path may then lead to something else. */
static struct spill_control *map_control(const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink ||
        status.st_size != sizeof *control)
        return NULL;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct spill_control *found =
        system_mmap(NULL, sizeof *control, PROT_READ_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return found != MAP_FAILED && found->magic == SPILL_CONTROL_MAGIC ? found : NULL;
}

static void close_account(struct spill_account *account, int pid)
{
    if (!atomic_compare_exchange_strong(&account->pid, &pid, getpid()))
        return;
    account->memory_bytes = account->disk_bytes = 0;
    account->pid = 0;
}

const struct spill_control *account_open(void)
{
    control = map_control(secure_getenv(VARIABLE_SPILL_CONTROL));
    if (!control)
        return NULL;
    control->was_loaded = true;
    /* An exec keeps the process id, but not the heap. */
    int pid = getpid();
    for (size_t i = 0; i < SPILL_MAX_PROCESSES; i++)
        close_account(&control->accounts[i], pid);
    return control;
}

void account_forget(void)
{
    own = NULL;
}

struct totals {
    uint64_t memory_bytes;
    uint64_t disk_bytes;
};

static struct totals add_up(void)
{
    struct totals totals = {0};
    for (size_t i = 0; i < SPILL_MAX_PROCESSES; i++) {
        struct spill_account *account = &control->accounts[i];
        int pid = account->pid;
        if (!pid)
            continue;
        if (account != own && kill(pid, 0) != 0 && errno == ESRCH) {
            close_account(account, pid);
            continue;
        }
        totals.memory_bytes += account->memory_bytes;
        totals.disk_bytes += account->disk_bytes;
    }
    return totals;
}

static bool claim_account(void)
{
    for (size_t i = 0; !own && i < SPILL_MAX_PROCESSES; i++)
        if (atomic_compare_exchange_strong(&control->accounts[i].pid, &(int){0}, getpid()))
            own = &control->accounts[i];
    return own != NULL;
}

bool account_take_memory(size_t bytes)
{
    if (has_had_its_memory || bytes > control->memory_bytes)
        return false;
    has_had_its_memory = add_up().memory_bytes + bytes > control->memory_bytes || !claim_account();
    if (!has_had_its_memory)
        own->memory_bytes += bytes;
    return !has_had_its_memory;
}

bool account_take_disk(size_t bytes)
{
    uint64_t total_bytes = add_up().disk_bytes + bytes;
    if (total_bytes > control->max_disk_bytes || !claim_account()) {
        account_note_refusal(total_bytes > control->max_disk_bytes ? SPILL_ERROR_BOUND : EAGAIN);
        return false;
    }
    own->disk_bytes += bytes;
    uint64_t peak_bytes = control->peak_disk_bytes;
    while (peak_bytes < total_bytes &&
           !atomic_compare_exchange_weak(&control->peak_disk_bytes, &peak_bytes, total_bytes))
        continue;
    return true;
}

void account_return_disk(size_t bytes)
{
    if (own && own->disk_bytes >= bytes)
        own->disk_bytes -= bytes;
}

void account_note_refusal(int error)
{
    atomic_compare_exchange_strong(&control->refusal_error, &(int){0}, error);
}

void account_fail(int error)
{
    control->write_error = error;
    system_exit(EXIT_FAILURE);
}
