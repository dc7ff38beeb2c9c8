#include "ctl/report/choice.h"

#include "base/number.h"

#define SHORT_COMMAND_MS 5000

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
