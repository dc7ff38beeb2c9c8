#include "run/shim_calls.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/message.h"
#include "base/number.h"
#include "plan/build_tool.h"
#include "plan/explain.h"
#include "plan/shim_names.h"
#include "run/adjust_go.h"
#include "run/build_end.h"
#include "run/context.h"
#include "run/gate.h"
#include "run/install.h"
#include "run/make_room.h"
#include "run/start.h"
#include "tools/task.h"

#include <string.h>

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

/* Whether a runner has started the program. Its mark is taken off where it should not apply below.
 */
static bool is_task(struct handover *handover, const char *path)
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

/* For a compiler or a build tool that the shim has caught; argv is the program's own. */
static int run_caught(struct handover *handover, const char *path, char *const *argv,
                      const struct settings *settings)
{
    struct program program;
    program_identify_command(&program, path, argv, settings->compilers);
    if (program.role != PROGRAM_COMPILER && is_task(handover, path))
        program.tool = &TASK_TOOL;
    return program.tool ? gate_run(handover, path, argv, program.tool, settings)
                        : adjust_and_start(handover, path, argv, settings);
}

/* For any of the tools that Go's driver runs. */
static int run_for_go(struct handover *handover, char *const *command,
                      const struct settings *settings)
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
    return gate_run(handover, path, command, program.tool, settings);
}

static int print_plan(const struct settings *settings)
{
    struct context context;
    context_make(&context, settings, &(struct setting_flags){0}, (char *[]){NULL});
    if (settings->log_file) {
        AUTO_FREE char *line = explain_in_brief(&context.input, &context.plan);
        log_line("planned for LD_PRELOAD: %s", line);
    }
    const struct words *lists[] = {&context.plan.variables.set, &context.plan.variables.unset};
    for (size_t list = 0; list < 2; list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            printf("%s%c", lists[list]->items[i], '\0');
    context_free(&context);
    return finish_output();
}

bool shim_calls_include(int argc, char **argv)
{
    return (argc == 2 && strcmp(argv[1], SHIM_PLAN) == 0) ||
           (argc == 3 && (strcmp(argv[1], SHIM_END) == 0 || strcmp(argv[1], SHIM_ROOM) == 0)) ||
           (argc >= 4 && (strcmp(argv[1], SHIM_GATE) == 0 || strcmp(argv[1], SHIM_TOOL) == 0));
}

/* The user did not type this call, so a bad setting falls back to its default. */
int shim_calls_serve(char **argv, struct handover *handover, struct settings *settings)
{
    bool is_from_go = strcmp(argv[1], SHIM_TOOL) == 0;
    if (is_from_go && text_starts_with(argv[2], VARIABLE_CARRIED "="))
        putenv(argv[2]);
    handover_receive(handover, !is_from_go);
    AUTO_FREE char *complaint = settings_load(settings, &(struct setting_flags){0}, environ);
    free(settings->sysroot);
    settings->sysroot = NULL;
    log_set_file(settings->log_file);
    if (complaint)
        log_line("using the default for %s", complaint);
    if (!argv[2] || !argv[3])
        handover_adopt_surroundings(handover);
    if (strcmp(argv[1], SHIM_ROOM) == 0)
        return make_room_count(number_parse(argv[2]), settings);
    if (strcmp(argv[1], SHIM_END) == 0) {
        build_end(number_parse(argv[2]), settings, NULL);
        return 0;
    }
    if (is_from_go)
        return run_for_go(handover, argv + 3, settings);
    if (!argv[2])
        return print_plan(settings);
    /* The kernel looks for a bare name in the working directory, where execvp would search PATH. */
    AUTO_FREE char *path = text_format("%s%s", strchr(argv[2], '/') ? "" : "./", argv[2]);
    return run_caught(handover, path, argv + 3, settings);
}
