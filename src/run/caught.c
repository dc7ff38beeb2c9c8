#include "run/caught.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "run/adjust.h"
#include "run/context.h"
#include "run/install.h"
#include "run/start.h"
#include "run/tasks.h"
#include "tools/task.h"

static int adjust_and_start(struct handover *handover, const char *path, char *const *argv,
                            const struct settings *settings)
{
    handover_adopt_surroundings(handover);
    static struct context context;
    context_make(&context, settings, &(struct setting_flags){0}, (char *[]){NULL});
    AUTO_WORDS struct words command = {0};
    AUTO_WORDS struct words assignments = {0};
    words_add_all(&command, argv);
    bool is_hidden = !environment_get(handover_environment(handover), VARIABLE_PLANNED);
    adjust_command(&(struct adjustment){path, &context.plan, handover_environment(handover),
                                        is_hidden, &command, &assignments});
    for (size_t i = 0; i < assignments.count; i++) {
        putenv(assignments.items[i]);
        if (!is_hidden || !text_starts_with(assignments.items[i], "BUILDGUARD_"))
            handover_set(handover, assignments.items[i]);
    }
    return start_guarded(context.shim, path, command.items, handover_environment(handover));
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
    /* --seccomp tells our jobs by this, and Go's compilers put no variable in their output. */
    handover_set(handover, VARIABLE_IN_JOB "=1");
    return start_job(handover, path, command, program.tool, settings);
}
