#include "run/context.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "ledger/ledger.h"
#include "plan/build_tool.h"
#include "probe/process.h"
#include "run/install.h"
#include "tools/job.h"

#include <string.h>

static bool is_job(const struct context *context, char *const *command)
{
    const struct program *program = &context->program;
    if (program->role != PROGRAM_FRONT)
        return program->role == PROGRAM_COMPILER;
    /* With no shim to catch the compiler behind it, ccache is the only handle on that compiler. The
     * other caches compile elsewhere. */
    if (program->tool->grammar == GRAMMAR_CACHE)
        return !context->shim && strcmp(program->tool->name, "ccache") == 0;
    /* Giving us a script with a compiler's name and arguments names it as --compiler would. */
    return !context->shim || job_looks_like_compile(command);
}

static enum gate_status find_gate_status(const struct context *context,
                                         const struct settings *settings)
{
    if (settings->disable)
        return GATE_DISABLED;
    if (!settings->preload)
        return GATE_NO_PRELOAD;
    if (!context->shim)
        return GATE_NO_SHIM;
    if (environment_get(environ, VARIABLE_IN_JOB))
        return GATE_IN_JOB;
    if (!process_table_is_ours())
        return GATE_FOREIGN_PROC;
    struct ledger ledger;
    if (ledger_open(&ledger, &context->machine, settings, LEDGER_CREATE) != 0)
        return GATE_NO_LEDGER;
    ledger_close(&ledger);
    AUTO_FREE char *sccache = file_find_program("sccache");
    return sccache || build_tool_launches_sccache(environ) ? GATE_SCCACHE : GATE_ON;
}

static bool builds_ninja_tree(char *const *command)
{
    const char *tree = build_tool_cmake_tree(command);
    AUTO_FREE char *manifest = tree ? text_format("%s/build.ninja", tree) : NULL;
    return manifest && access(manifest, F_OK) == 0;
}

/* Jobs run in other directories, so a relative path is passed on anew even from a variable. */
static void pass_settings_on(struct words *assignments, const struct settings *settings,
                             const struct setting_flags *flags)
{
    for (size_t i = 0; i < SETTING_TOTAL; i++) {
        const struct setting *setting = &SETTINGS[i];
        const char *path = setting->kind == SETTING_PATH
                               ? *(char *const *)((const char *)settings + setting->offset)
                               : NULL;
        AUTO_FREE char *absolute = path ? file_absolute(path) : NULL;
        const char *value = absolute ? absolute : flags->values[i];
        if (setting->inherited && value)
            words_take(assignments, text_format("%s=%s", setting->variable, value));
    }
}

void context_make(struct context *context, const struct settings *settings,
                  const struct setting_flags *flags, char *const *command)
{
    machine_probe(&(struct kernel){.sysroot = settings->sysroot}, &context->machine);
    context->shim = settings->preload && !settings->disable ? install_find_shim(settings) : NULL;
    context->path = command[0] ? file_find_program(command[0]) : NULL;
    context->program = (struct program){.role = PROGRAM_MISSING};
    if (context->path)
        program_identify(&context->program, context->path, settings->compilers);
    context->input = (struct plan_input){
        .settings = settings,
        .machine = &context->machine,
        .environment = environ,
        .command = command,
        .gate = find_gate_status(context, settings),
        .shim = context->shim,
        .command_is_job = !settings->disable && is_job(context, command),
        .builds_ninja_tree = builds_ninja_tree(command),
    };
    if (context->input.gate != GATE_ON && context->input.gate != GATE_DISABLED &&
        !context->input.command_is_job)
        context->input.config = tool_config_read(command, environ);
    plan_make(&context->input, &context->plan);
    if (!settings->disable)
        pass_settings_on(&context->plan.variables.set, settings, flags);
}

void context_free(struct context *context)
{
    plan_free(&context->plan);
    free(context->shim);
    free(context->path);
    machine_free(&context->machine);
}
