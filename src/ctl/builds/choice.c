#include "ctl/builds/choice.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/number.h"

#define SHORT_COMMAND_MS 5000

char *choice_load(struct builds *builds, const struct request *request)
{
    char *state_dir = settings_state_dir(&request->settings, environ);
    if (!state_dir) {
        message("there is no home directory to find the journal in; give --state-dir");
        return NULL;
    }
    /* Parsing takes most of the time, so only the build that will be shown is read. */
    AUTO_FREE char *latest_id =
        request->list || request->build_id ? NULL : journal_latest_build(state_dir);
    if (builds_load(builds, state_dir, latest_id ? latest_id : request->build_id))
        return state_dir;
    free(state_dir);
    return NULL;
}

bool choice_is_trivial(const struct build *build)
{
    const struct build_command *command = &build->command;
    bool has_ended =
        command->has_finished || !command->line || (command->is_unwatched && !command->is_running);
    return !build->job_count && has_ended && !command->compilers && !known_or(command->status, 0) &&
           !known_or(build_outside_kills(build), 0) &&
           build->end_ms - build->start_ms < SHORT_COMMAND_MS;
}

const struct build *choice_latest(struct builds *builds)
{
    struct build *last = builds->count ? &builds->items[builds->count - 1] : NULL;
    for (size_t i = builds->count; i-- > 0;) {
        struct build *build = &builds->items[i];
        if (choice_is_trivial(build))
            continue;
        build->later_count = (size_t)(last - build);
        build->later_command = last->command.line;
        return build;
    }
    return last;
}
