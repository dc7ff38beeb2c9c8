/* buildguard: plans a build from the real limits and execs it; gates it if it is a compiler. */
#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/message.h"
#include "base/number.h"
#include "config.h"
#include "run/context.h"
#include "run/launch.h"
#include "run/options.h"
#include "run/print_plan.h"
#include "run/shim_calls.h"

#include <string.h>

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
    if (options->action != ACTION_EXPLAIN) {
        free(settings->sysroot);
        settings->sysroot = NULL;
    }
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
    if (shim_calls_include(argc, argv))
        return shim_calls_serve(argv, &handover, &settings);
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
