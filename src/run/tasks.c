#include "run/tasks.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/log.h"
#include "base/message.h"
#include "base/number.h"
#include "plan/build_tool.h"
#include "tools/task.h"

bool tasks_are_possible(const struct context *context)
{
    const struct settings *settings = context->input.settings;
    const char *fault = NULL;
    if (settings->task && settings->each)
        fault =
            "--task applies to the command and --each to what it starts, so give only one of them";
    else if (settings->each && !context->shim)
        fault =
            "--each needs the preload shim; without it, put `buildguard --task` before each task";
    if (fault && !settings->disable)
        message("%s", fault);
    return !fault || settings->disable;
}

void tasks_mark_runner(char *const *command)
{
    AUTO_FREE char *value = task_describe_runner(command, getpid());
    setenv(VARIABLE_RUNNER, value, 1);
}

bool tasks_include(struct handover *handover, const char *path)
{
    const char *runner = environment_get(environ, VARIABLE_RUNNER);
    uint64_t runner_pid = runner ? number_scan(&runner) : UNKNOWN;
    if (runner_pid == UNKNOWN || runner_pid == (uint64_t)getpid())
        return false;
    if (runner_pid == 0 || !build_tool_is_ninja((char *[]){(char *)path, NULL}))
        return true;
    /* `meson test` rebuilds first. As one task, that build's compilers would all run at once. */
    log_line("%s: is no task, so that its compilers are gated one by one", path);
    handover_unset(handover, VARIABLE_RUNNER);
    return false;
}
