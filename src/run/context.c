#include "run/context.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/message.h"
#include "ledger/ledger.h"
#include "plan/build_tool.h"
#include "probe/process.h"
#include "run/adjust_go.h"
#include "run/install.h"
#include "shim/guard.h"
#include "tools/task.h"

#include <string.h>

static bool is_job(const struct context *context, char *const *command)
{
    const struct program *program = &context->program;
    if (program->role != PROGRAM_FRONT)
        return program->role == PROGRAM_COMPILER &&
               !job_starts_build(
                   &(struct compiler_call){context->path, command, environ, program->tool});
    /* With no shim to catch the compiler behind it, ccache is the only handle on that compiler. The
     * other caches compile elsewhere. */
    if (program->tool->grammar == GRAMMAR_CACHE)
        return !context->shim && strcmp(program->tool->name, "ccache") == 0;
    /* Giving us a script with a compiler's name and arguments names it as --compiler would. But the
     * stages of an nvcc behind a script, as Debian's is, could not be jobs inside another job. */
    return !context->shim ||
           (program->tool->grammar != GRAMMAR_NVCC && job_looks_like_compile(command));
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
    return GATE_ON;
}

static bool builds_ninja_tree(char *const *command)
{
    const char *tree = build_tool_cmake_tree(command);
    AUTO_FREE char *manifest = tree ? text_format("%s/build.ninja", tree) : NULL;
    return manifest && access(manifest, F_OK) == 0;
}

/* Jobs run in other directories, so a relative path is passed on anew even from a variable. */
void context_list_settings(struct words *assignments, const struct settings *settings,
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

void context_find_command(struct context *context, const struct settings *settings,
                          char *const *command)
{
    *context = (struct context){.program.role = PROGRAM_MISSING};
    context->shim = settings->preload && !settings->disable ? install_find_shim(settings) : NULL;
    context->path = command[0] ? file_find_program(command[0]) : NULL;
    if (context->path)
        program_identify_command(&context->program, context->path, command, settings->compilers);
    /* A compiler keeps its own grammar, which allows more. */
    if (settings->task && context->path && !is_job(context, command)) {
        context->program.role = PROGRAM_COMPILER;
        context->program.tool = &TASK_TOOL;
    }
    context->input = (struct plan_input){
        .settings = settings,
        .machine = &context->machine,
        .environment = environ,
        .command = command,
        .shim = context->shim,
        .command_is_job = !settings->disable && is_job(context, command),
    };
}

/* Without the gate, each tool has to be given the count in its own way. */
static void prepare_counts(struct context *context)
{
    struct plan_input *input = &context->input;
    input->config = tool_config_read(input->command, environ);
    /* An editable installation would keep the launcher's path, which does not last. */
    if (build_tool_only_makes_wheels(input->command))
        context->ninja_launcher = install_link_self(input->settings, NINJA_LAUNCHER);
    input->ninja_launcher = context->ninja_launcher;
}

void context_plan(struct context *context, const struct setting_flags *flags)
{
    struct plan_input *input = &context->input;
    struct plan *plan = &context->plan;
    const struct settings *settings = input->settings;
    machine_probe(&(struct kernel){.sysroot = settings->sysroot}, &context->machine);
    input->gate = find_gate_status(context, settings);
    if (input->gate == GATE_ON && !input->command_is_job)
        context->gap = coverage_find_gap(context->path, input->command, settings);
    input->notes.gap = context->gap.text;
    input->gate = context->gap.text ? GATE_PARTIAL : input->gate;
    input->builds_ninja_tree = builds_ninja_tree(input->command);
    if (input->gate != GATE_ON && input->gate != GATE_DISABLED && !input->command_is_job)
        prepare_counts(context);
    plan_make(input, plan);
    char root[ROOT_NAME_BYTES];
    if (context->shim)
        words_take(&plan->variables.set, text_format(VARIABLE_ROOT "=%s", guard_name_root(root)));
    if (!settings->disable)
        context_list_settings(&plan->variables.set, settings, flags);
    if (context->path && (input->gate == GATE_ON || input->gate == GATE_PARTIAL))
        input->notes.adjustment = adjust_go(context->path, &plan->command, environ, false);
}

void context_make(struct context *context, const struct settings *settings,
                  const struct setting_flags *flags, char *const *command)
{
    context_find_command(context, settings, command);
    context_plan(context, flags);
}

void context_free(struct context *context)
{
    plan_free(&context->plan);
    free(context->shim);
    free(context->ninja_launcher);
    free(context->path);
    machine_free(&context->machine);
}

bool context_check_tasks(const struct context *context)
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
