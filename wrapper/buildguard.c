/* buildguard: plans a build from the real limits and execs it; gates it if it is a compiler. */
#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/message.h"
#include "base/number.h"
#include "config.h"
#include "plan/explain.h"
#include "plan/shim_names.h"
#include "run/build_end.h"
#include "run/build_start.h"
#include "run/caught.h"
#include "run/context.h"
#include "run/handling.h"
#include "run/launch.h"
#include "run/make_room.h"
#include "run/modes.h"
#include "run/options.h"
#include "run/tasks.h"

#include <string.h>

static void drop_sysroot(struct settings *settings)
{
    free(settings->sysroot);
    settings->sysroot = NULL;
}

static int print_plan_for_shim(const struct settings *settings)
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

static bool is_private_call(int argc, char **argv)
{
    return (argc == 2 && strcmp(argv[1], SHIM_PLAN) == 0) ||
           (argc == 3 && (strcmp(argv[1], SHIM_END) == 0 || strcmp(argv[1], SHIM_ROOM) == 0)) ||
           (argc >= 4 && (strcmp(argv[1], SHIM_GATE) == 0 || strcmp(argv[1], SHIM_TOOL) == 0));
}

/* The user did not type this call, so a bad setting falls back to its default. */
static int serve_private_call(char **argv, struct handover *handover, struct settings *settings)
{
    bool is_from_go = strcmp(argv[1], SHIM_TOOL) == 0;
    if (is_from_go && text_starts_with(argv[2], VARIABLE_CARRIED "="))
        putenv(argv[2]);
    handover_receive(handover, !is_from_go);
    AUTO_FREE char *complaint = settings_load(settings, &(struct setting_flags){0}, environ);
    drop_sysroot(settings);
    log_set_file(settings->log_file);
    if (complaint)
        log_line("using the default for %s", complaint);
    if (argv[2] && !argv[3])
        handover_adopt_surroundings(handover);
    if (strcmp(argv[1], SHIM_ROOM) == 0)
        return make_room_count(number_parse(argv[2]), settings);
    if (strcmp(argv[1], SHIM_END) == 0) {
        build_end(number_parse(argv[2]), settings, NULL);
        return 0;
    }
    if (is_from_go)
        return caught_from_go(handover, argv + 3, settings);
    if (!argv[2])
        return print_plan_for_shim(settings);
    /* The kernel looks for a bare name in the working directory, where execvp would search PATH. */
    AUTO_FREE char *path = text_format("%s%s", strchr(argv[2], '/') ? "" : "./", argv[2]);
    return caught_by_shim(handover, path, argv + 3, settings);
}

static int print_plan(const struct options *options, const struct settings *settings)
{
    if (settings->sysroot && !file_is_directory(settings->sysroot)) {
        message("--sysroot: '%s' is not a directory (example: one made by `buildguardctl capture`)",
                settings->sysroot);
        return STATUS_OWN_FAILURE;
    }
    if (options->action == ACTION_EXPLAIN && !settings->disable && !modes_are_installed(settings))
        return STATUS_OWN_FAILURE;
    struct context context;
    context_make(&context, settings, &options->flags, options->command);
    handling_note(&context);
    if (!tasks_are_possible(&context)) {
        context_free(&context);
        return STATUS_OWN_FAILURE;
    }
    AUTO_FREE char *complaint = NULL;
    if (options->action == ACTION_PRINT_ENV)
        build_start_steps(&context, options->format);
    if (options->action == ACTION_PRINT_ENV)
        complaint = export_print(stdout, options->format, &context.plan.variables);
    else if (options->json)
        export_json(stdout, &context.input, &context.plan);
    else
        explain_in_words(stdout, &context.input, &context.plan);
    context_free(&context);
    if (complaint)
        message("%s", complaint);
    return complaint ? STATUS_OWN_FAILURE : finish_output();
}

static int act(const struct options *options, struct handover *handover, struct settings *settings)
{
    if (options->action == ACTION_HELP || options->action == ACTION_VERSION) {
        if (options->action == ACTION_HELP)
            options_print_help(stdout);
        else
            puts(PACKAGE_STRING);
        return finish_output();
    }
    AUTO_FREE char *complaint = settings_load(settings, &options->flags, environ);
    if (complaint && !settings->disable) {
        message("%s", complaint);
        return STATUS_OWN_FAILURE;
    }
    if (options->action != ACTION_EXPLAIN)
        drop_sysroot(settings);
    log_set_file(options->action == ACTION_RUN ? settings->log_file : NULL);
    return options->action == ACTION_RUN ? launch_command(handover, options, settings)
                                         : print_plan(options, settings);
}

/* It stands in for the ninja that meson-python would have found. If there is none, its failure
 * makes meson-python install one. */
static int run_ninja(char **argv, struct handover *handover, struct settings *settings)
{
    static char NAMES[][12] = {"samu", "ninja-build", "ninja"};
    argv[0] = NAMES[COUNT_OF(NAMES) - 1];
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        AUTO_FREE char *path = file_find_program(NAMES[i]);
        argv[0] = path ? NAMES[i] : argv[0];
    }
    static struct options options = {.action = ACTION_RUN};
    options.command = argv;
    setting_flags_add(&options.flags, setting_find("quiet"), NULL);
    return act(&options, handover, settings);
}

int main(int argc, char **argv)
{
    /* Static, since they last as long as the process, which usually ends in an exec. */
    static struct settings settings;
    static struct options options;
    static struct handover handover;
    if (is_private_call(argc, argv))
        return serve_private_call(argv, &handover, &settings);
    handover_receive(&handover, false);
    if (argc > 0 && text_ends_with(argv[0], NINJA_LAUNCHER))
        return run_ninja(argv, &handover, &settings);
    AUTO_FREE char *complaint = options_parse(&options, argc, argv);
    if (complaint) {
        message("%s", complaint);
        return STATUS_OWN_FAILURE;
    }
    return act(&options, &handover, &settings);
}
