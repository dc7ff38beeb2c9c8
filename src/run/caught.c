#include "run/caught.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "run/adjust_go.h"
#include "run/install.h"
#include "run/start.h"
#include "run/tasks.h"
#include "tools/task.h"

static int adjust_and_start(struct handover *handover, const char *path, char *const *argv,
                            const struct settings *settings)
{
    handover_adopt_surroundings(handover);
    char *const *environment = handover_environment(handover);
    AUTO_WORDS struct words command = {0};
    words_add_all(&command, argv);
    adjust_go(path, &command, environment, guard_is_scrubbed(environment));
    AUTO_FREE char *shim = install_find_shim(settings);
    return start_guarded(shim, path, command.items, environment);
}

int caught_by_shim(struct handover *handover, const char *path, char *const *argv,
                   const struct settings *settings)
{
    struct program program;
    program_identify_command(&program, path, argv, settings->compilers);
    if (program.role != PROGRAM_COMPILER && tasks_include(handover, path))
        program.tool = &TASK_TOOL;
    return program.tool ? start_job(handover, path, argv, program.tool, settings)
                        : adjust_and_start(handover, path, argv, settings);
}

int caught_from_go(struct handover *handover, char *const *command, const struct settings *settings)
{
    AUTO_FREE char *found = file_find_program(command[0]);
    const char *path = found ? found : command[0];
    struct program program;
    program_identify(&program, path, settings->compilers);
    if (program.role != PROGRAM_COMPILER || guard_is_off_in(environ)) {
        handover_adopt_surroundings(handover);
        AUTO_FREE char *shim = install_find_shim(settings);
        return start_guarded(shim, path, command, handover_environment(handover));
    }
    if (start_has_preloads())
        start_without_preloads(handover, path, command, settings);
    return start_job(handover, path, command, program.tool, settings);
}
