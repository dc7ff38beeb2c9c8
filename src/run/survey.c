#include "run/survey.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "gate/ledger.h"
#include "plan/build_tool.h"
#include "run/install.h"

static enum gate_status find_gate_status(const struct survey *survey,
                                         const struct settings *settings)
{
    if (settings->disable)
        return GATE_DISABLED;
    if (!settings->preload)
        return GATE_NO_PRELOAD;
    if (!survey->shim)
        return GATE_NO_SHIM;
    struct ledger ledger;
    if (!ledger_open(&ledger, &survey->machine, settings, LEDGER_CREATE))
        return GATE_NO_LEDGER;
    ledger_close(&ledger);
    AUTO_FREE char *sccache = file_find_program("sccache");
    return sccache ? GATE_SCCACHE : GATE_ON;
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

void survey_make(struct survey *survey, const struct settings *settings,
                 const struct setting_flags *flags, char *const *command)
{
    machine_probe(&(struct kernel){.sysroot = settings->sysroot}, &survey->machine);
    survey->shim = settings->preload && !settings->disable ? install_find_shim(settings) : NULL;
    survey->input = (struct plan_input){
        .settings = settings,
        .machine = &survey->machine,
        .environment = environ,
        .command = command,
        .gate = find_gate_status(survey, settings),
        .shim = survey->shim,
        .builds_ninja_tree = builds_ninja_tree(command),
    };
    plan_make(&survey->input, &survey->plan);
    if (!settings->disable)
        pass_settings_on(&survey->plan.variables.set, settings, flags);
}

void survey_free(struct survey *survey)
{
    plan_free(&survey->plan);
    free(survey->shim);
    machine_free(&survey->machine);
}
