#include "seccomp/filter.h"

#include "base/cleanup.h"
#include "base/libc.h"
#include "base/number.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

#define MAX_INSTRUCTIONS 128

bool filter_is_supported(void)
{
    struct utsname system;
    if (uname(&system) != 0)
        return false;
    const char *release = system.release;
    uint64_t major = known_or(number_scan(&release), 0);
    release += *release == '.';
    return major > 5 || (major == 5 && known_or(number_scan(&release), 0) >= 9);
}

static int add_rules(scmp_filter_ctx filter)
{
    /* By default a program of an architecture that the filter lacks is killed. */
    int error = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
    if (!error && seccomp_arch_native() == SCMP_ARCH_X86_64)
        error = seccomp_arch_add(filter, SCMP_ARCH_X86);
    if (!error && seccomp_arch_native() == SCMP_ARCH_AARCH64)
        error = seccomp_arch_add(filter, SCMP_ARCH_ARM);
    if (!error)
        error = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(execve), 0);
    return error ? error : seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(execveat), 0);
}

/* Returns the number of instructions, or a negative errno. */
static int compile(struct sock_filter *instructions)
{
    AUTO_CLOSE int fd = memfd_create("filter", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int error = filter ? add_rules(filter) : -ENOMEM;
    if (!error)
        error = seccomp_export_bpf(filter, fd);
    seccomp_release(filter);
    if (error)
        return error;
    ssize_t length = pread(fd, instructions, MAX_INSTRUCTIONS * sizeof *instructions, 0);
    return length < 0 ? -errno : (int)((size_t)length / sizeof *instructions);
}

/* Not seccomp_load: in 2.5 it reports EBUSY as EFAULT, and cannot ask for the killable wait, which
 * keeps a handled signal from failing a held exec with EINTR (Linux 5.19). Without SPEC_ALLOW,
 * kernels before 5.16 would slow every compiler down with mitigations that are meant for sandboxes.
 */
static int load(const struct sock_fprog *program)
{
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    long fd = syscall(__NR_seccomp, SECCOMP_SET_MODE_FILTER,
                      flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, program);
    if (fd < 0 && errno == EINVAL)
        fd = syscall(__NR_seccomp, SECCOMP_SET_MODE_FILTER, flags, program);
    return fd < 0 ? -errno : (int)fd;
}

int filter_install(void)
{
    struct sock_filter instructions[MAX_INSTRUCTIONS];
    int count = compile(instructions);
    if (count < 0)
        return count;
    struct sock_fprog program = {(unsigned short)count, instructions};
    /* no_new_privs disables sudo, so it is set only where the kernel insists. */
    int fd = load(&program);
    return fd == -EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 ? load(&program) : fd;
}
