#include "seccomp/pidfd.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"
#include "probe/kernel.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* struct pidfd_info and its request, which the headers of most systems still lack. */
struct exit_info {
    uint64_t mask;
    uint8_t other_members[52];
    int32_t wait_status;
};
#define EXIT_INFO_REQUEST _IOWR(0xff, 11, struct exit_info)
#define EXIT_INFO_MASK (UINT64_C(1) << 3)

/* In /proc/PID/stat, counted from the state, which follows the name. */
#define EXIT_CODE_FIELD 49

bool pidfd_attach(struct pidfd *process, pid_t pid)
{
    *process = (struct pidfd){pid, (int)syscall(__NR_pidfd_open, pid, 0)};
    return process->fd >= 0;
}

bool pidfd_has_ended(const struct pidfd *process, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = process->fd, .events = POLLIN}, 1, timeout_ms) > 0;
}

uint64_t pidfd_program_id(const struct pidfd *process)
{
    AUTO_FREE char *link = text_format("/proc/%d/exe", process->pid);
    struct stat status;
    return stat(link, &status) == 0 ? (uint64_t)status.st_dev << 40 ^ status.st_ino : 0;
}

int pidfd_borrow_stderr(const struct pidfd *process)
{
    return (int)syscall(__NR_pidfd_getfd, process->fd, STDERR_FILENO, 0);
}

int pidfd_parse_wait_status(const char *stat)
{
    const char *field = stat ? strrchr(stat, ')') : NULL;
    /* X is the moment in which its parent reaps it, and the pidfd does not have the status yet. */
    if (!field || !(text_starts_with(field, ") Z") || text_starts_with(field, ") X")))
        return -1;
    for (int i = 0; field && i <= EXIT_CODE_FIELD; i++)
        field = strchr(field + 1, ' ');
    uint64_t status = field ? number_scan(&field) : UNKNOWN;
    return status == UNKNOWN ? -1 : (int)status;
}

int pidfd_wait_status(const struct pidfd *process)
{
    AUTO_FREE char *dir = text_format("/proc/%d", process->pid);
    AUTO_FREE char *stat = kernel_read(&(struct kernel){0}, dir, "stat");
    struct exit_info info = {.mask = EXIT_INFO_MASK};
    if (ioctl(process->fd, EXIT_INFO_REQUEST, &info) == 0 && (info.mask & EXIT_INFO_MASK))
        return info.wait_status;
    return pidfd_parse_wait_status(stat);
}
