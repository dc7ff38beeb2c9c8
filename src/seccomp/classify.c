#include "seccomp/classify.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "config.h"
#include "plan/shim_names.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>

/* And of the shim's word size. */
static bool is_dynamic(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ElfW(Ehdr) header = {0};
    (void)!pread(fd, &header, sizeof header, 0);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ehsize != sizeof header)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(fd, &segment, sizeof segment, offset) == sizeof segment &&
            segment.p_type == PT_INTERP)
            return true;
    }
    return false;
}

/* NULL for what cannot be run, as with each miss along PATH. Not realpath, which would take
 * /proc/PID/root for our own. */
static char *resolve(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0)
        return NULL;
    AUTO_FREE char *link = text_format("/proc/self/fd/%d", fd);
    char target[PATH_MAX];
    ssize_t length = readlink(link, target, sizeof target);
    return length > 0 ? text_format("%.*s", (int)length, target) : NULL;
}

/* As the shim judges: a script named gcc is a wrapper, and the job is the compiler that it runs. */
static enum program_kind identify(const char *path, const char *resolved, const char *extra_names)
{
    enum program_kind kind = program_kind(resolved, extra_names);
    bool is_listed = program_is_listed(program_name(path), extra_names);
    if (program_is_job(kind) && !file_is_script(path))
        return kind;
    return is_listed && kind != PROGRAM_CACHE ? PROGRAM_EXTRA : PROGRAM_OTHER;
}

static bool is_disabled(char *const *environment)
{
    __attribute__((cleanup(settings_free))) struct settings settings;
    free(settings_load(&settings, &(struct setting_flags){0}, environment));
    return settings.disable;
}

/* The shim can restart a job, so it has the first claim. */
static bool is_left_to_others(const char *path, const char *resolved, char *const *environment)
{
    if (environment_get(environment, VARIABLE_IN_JOB) || is_disabled(environment))
        return true;
    const char *preload = environment_get(environment, "LD_PRELOAD");
    return preload && (strstr(preload, SHIM_FILE) || strstr(preload, SHIM_LINK)) &&
           (is_dynamic(path) || file_is_script(path)) &&
           program_is_job(
               identify(path, resolved, environment_get(environment, VARIABLE_COMPILERS)));
}

enum exec_class classify_exec(const struct held_exec *exec, const struct settings *settings,
                              struct compiler_call *call)
{
    AUTO_CLOSE int memory_fd = held_exec_open_memory(exec->thread);
    AUTO_FREE char *path = memory_fd < 0 ? NULL : held_exec_read_path(exec, memory_fd);
    if (!path || !(call->path = resolve(path)))
        return EXEC_OTHER;
    call->kind = identify(path, call->path, settings->compilers);
    bool is_wrapper = strcmp(text_basename(call->path), PACKAGE) == 0;
    if (!is_wrapper && !program_is_job(call->kind))
        return EXEC_OTHER;
    if (!held_exec_read_words(exec, memory_fd, exec->argv_address, &call->argv) ||
        !call->argv.count)
        return EXEC_OTHER;
    if (is_wrapper)
        return call->argv.count > 1 && strcmp(call->argv.items[1], SHIM_GATE) == 0 ? EXEC_SHIM_CALL
                                                                                   : EXEC_OTHER;
    if (!held_exec_read_words(exec, memory_fd, exec->environment_address, &call->environment) ||
        is_left_to_others(path, call->path, call->environment.items))
        return EXEC_OTHER;
    return EXEC_COMPILER;
}

void compiler_call_free(struct compiler_call *call)
{
    free(call->path);
    words_free(&call->argv);
    words_free(&call->environment);
}
