#include "seccomp/classify.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/log.h"
#include "base/switch.h"
#include "config.h"
#include "plan/shim_names.h"
#include "shim/image.h"
#include "shim/preload_list.h"

#include <errno.h>
#include <string.h>

/* A compiler that will load the shim is left to it, since a supervisor can restart a job. */
static bool is_left_to_others(const char *path, char *const *environment)
{
    if (environment_get(environment, VARIABLE_IN_JOB) ||
        switch_parse(environment_get(environment, VARIABLE_DISABLE)) == SWITCH_ON)
        return true;
    return preload_list_has_shim(environment_get(environment, "LD_PRELOAD"), NULL) &&
           image_examine(path, NULL) == IMAGE_DYNAMIC;
}

enum exec_class classify_exec(const struct held_exec *exec, const struct settings *settings,
                              struct held_call *call)
{
    AUTO_CLOSE int memory_fd = held_exec_open_memory(exec->thread);
    AUTO_FREE char *path = memory_fd < 0 ? NULL : held_exec_read_path(exec, memory_fd);
    if (!path) {
        log_line("an exec by process %d goes ahead unseen: cannot read its memory: %s",
                 exec->thread, strerror(errno));
        return EXEC_OTHER;
    }
    struct program program;
    program_identify(&program, path, settings->compilers);
    if (program.role == PROGRAM_MISSING)
        return EXEC_OTHER;
    call->path = must(strdup(program.resolved));
    call->tool = program.tool;
    bool is_wrapper = strcmp(text_basename(call->path), PACKAGE) == 0;
    if (!is_wrapper && program.role != PROGRAM_COMPILER)
        return EXEC_OTHER;
    if (!held_exec_read_words(exec, memory_fd, exec->argv_address, &call->argv) ||
        !call->argv.count)
        return EXEC_OTHER;
    if (is_wrapper)
        return call->argv.count > 1 && strcmp(call->argv.items[1], SHIM_GATE) == 0 ? EXEC_SHIM_CALL
                                                                                   : EXEC_OTHER;
    if (!held_exec_read_words(exec, memory_fd, exec->environment_address, &call->environment) ||
        is_left_to_others(path, call->environment.items))
        return EXEC_OTHER;
    return EXEC_COMPILER;
}

void held_call_free(struct held_call *call)
{
    free(call->path);
    words_free(&call->argv);
    words_free(&call->environment);
}
