#include "seccomp/held_exec.h"

#include "base/cleanup.h"
#include "base/size.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <seccomp.h>
#include <string.h>

/* The kernel's own limits, past which the exec fails anyway. */
#define MAX_WORD_BYTES (128 * KIB)
#define MAX_LIST_BYTES (6 * MIB)

#define OWN_PROC "/proc/self/"

bool held_exec_receive(int listener_fd, struct held_exec *exec)
{
    struct seccomp_notif *request;
    if (seccomp_notify_alloc(&request, NULL) != 0)
        return false;
    bool received = seccomp_notify_receive(listener_fd, request) == 0;
    const struct seccomp_data *call = &request->data;
    bool is_at = call->nr == seccomp_syscall_resolve_name_arch(call->arch, "execveat");
    bool is_wide = call->arch & __AUDIT_ARCH_64BIT;
    uint64_t mask = is_wide ? UINT64_MAX : UINT32_MAX;
    *exec = (struct held_exec){
        .listener_fd = listener_fd,
        .id = request->id,
        .thread = (pid_t)request->pid,
        .dir_fd = is_at ? (int)call->args[0] : AT_FDCWD,
        .pointer_bytes = is_wide ? sizeof(uint64_t) : sizeof(uint32_t),
        .path_address = call->args[is_at] & mask,
        .argv_address = call->args[is_at + 1] & mask,
        .environment_address = call->args[is_at + 2] & mask,
    };
    seccomp_notify_free(request, NULL);
    return received;
}

bool held_exec_is_waiting(const struct held_exec *exec)
{
    return seccomp_notify_id_valid(exec->listener_fd, exec->id) == 0;
}

void held_exec_answer(const struct held_exec *exec, int error)
{
    struct seccomp_notif_resp response = {
        .id = exec->id, .error = -error, .flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    seccomp_notify_respond(exec->listener_fd, &response);
}

int held_exec_open_memory(pid_t thread)
{
    AUTO_FREE char *path = text_format("/proc/%d/mem", thread);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* A read that runs into unmapped memory comes back short. */
static char *read_text(int memory_fd, uint64_t address)
{
    for (size_t size = 256; size <= MAX_WORD_BYTES; size *= 2) {
        char *text = must(malloc(size));
        ssize_t got = pread(memory_fd, text, size, (off_t)address);
        if (got > 0 && memchr(text, '\0', (size_t)got))
            return text;
        free(text);
    }
    return NULL;
}

char *held_exec_read_path(const struct held_exec *exec, int memory_fd)
{
    AUTO_FREE char *path = read_text(memory_fd, exec->path_address);
    if (!path)
        return NULL;
    if (text_starts_with(path, OWN_PROC))
        return text_format("/proc/%d/%s", exec->thread, path + strlen(OWN_PROC));
    if (path[0] == '/')
        return text_format("/proc/%d/root%s", exec->thread, path);
    if (exec->dir_fd == AT_FDCWD)
        return text_format("/proc/%d/cwd/%s", exec->thread, path);
    return text_format("/proc/%d/fd/%d%s%s", exec->thread, exec->dir_fd, *path ? "/" : "", path);
}

static bool read_pointer(const struct held_exec *exec, int memory_fd, uint64_t address,
                         uint64_t *pointer)
{
    union {
        uint32_t narrow;
        uint64_t wide;
    } value = {.wide = 0};
    ssize_t got = pread(memory_fd, &value, exec->pointer_bytes, (off_t)address);
    *pointer = exec->pointer_bytes == sizeof value.wide ? value.wide : value.narrow;
    return got == (ssize_t)exec->pointer_bytes;
}

bool held_exec_read_words(const struct held_exec *exec, int memory_fd, uint64_t address,
                          struct words *words)
{
    for (size_t total_bytes = 0; address; address += exec->pointer_bytes) {
        uint64_t pointer;
        if (total_bytes > MAX_LIST_BYTES || !read_pointer(exec, memory_fd, address, &pointer))
            return false;
        if (!pointer)
            break;
        char *word = read_text(memory_fd, pointer);
        if (!word)
            return false;
        total_bytes += strlen(word) + exec->pointer_bytes;
        words_take(words, word);
    }
    return true;
}
