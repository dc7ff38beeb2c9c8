#include "replay/tool.h"

#include "base/number.h"
#include "base/text.h"

#include <stdlib.h>

struct tool_job {
    uint64_t arrival_ms;
    uint32_t need_count; /* commands that it needs, which have started and not ended */
    bool has_begun;
    bool has_ended;
};

void replay_tool_init(struct replay_tool *tool, const struct replay *replay)
{
    *tool = (struct replay_tool){
        .replay = replay,
        .jobs = must(calloc(replay->job_count + 1, sizeof *tool->jobs)),
        .coming = must(calloc(replay->job_count + 1, sizeof *tool->coming)),
    };
}

void replay_tool_free(struct replay_tool *tool)
{
    free(tool->jobs);
    free(tool->coming);
}

/* The place after the last stage of the command that begins at first. */
static size_t command_end(const struct replay *replay, size_t first)
{
    size_t end = first + 1;
    while (end < replay->job_count && replay->jobs[end].is_stage)
        end++;
    return end;
}

static bool awaits_stage(const struct replay_tool *tool, size_t first, size_t job)
{
    uint32_t branch = tool->replay->jobs[job].branch;
    for (size_t earlier = job; earlier-- > first;) {
        uint32_t other = tool->replay->jobs[earlier].branch;
        if (!tool->jobs[earlier].has_ended && (!branch || !other || branch == other))
            return true;
    }
    return false;
}

/* Begins each job of a command that waits for no other. Returns whether all have ended. */
static bool advance_command(struct replay_tool *tool, size_t first, uint64_t now_ms)
{
    bool have_all_ended = true;
    for (size_t i = first, end = command_end(tool->replay, first); i < end; i++) {
        struct tool_job *job = &tool->jobs[i];
        have_all_ended &= job->has_ended;
        if (job->has_begun || awaits_stage(tool, first, i))
            continue;
        job->has_begun = true;
        job->arrival_ms = now_ms + tool->replay->jobs[i].setup_ms;
        tool->coming[tool->coming_count++] = i;
    }
    return have_all_ended;
}

static uint64_t next_start_ms(const struct replay_tool *tool)
{
    const struct replay *replay = tool->replay;
    bool may_start = tool->next_job < replay->job_count &&
                     tool->busy_slots < replay->machine.slots &&
                     !tool->jobs[tool->next_job].need_count;
    return may_start ? tool->since_ms + replay->jobs[tool->next_job].pause_ms : UNKNOWN;
}

static void start_command(struct replay_tool *tool, uint64_t now_ms)
{
    size_t first = tool->next_job, needed_by = tool->replay->jobs[first].needed_by;
    if (needed_by)
        tool->jobs[needed_by].need_count++;
    tool->next_job = command_end(tool->replay, first);
    tool->busy_slots++;
    tool->since_ms = now_ms;
    advance_command(tool, first, now_ms);
}

bool replay_tool_take_arrival(struct replay_tool *tool, uint64_t now_ms, size_t *job)
{
    for (size_t i = 0;; i++) {
        if (i == tool->coming_count && next_start_ms(tool) <= now_ms)
            start_command(tool, now_ms);
        if (i == tool->coming_count)
            return false;
        *job = tool->coming[i];
        if (tool->jobs[*job].arrival_ms <= now_ms) {
            tool->coming[i] = tool->coming[--tool->coming_count];
            return true;
        }
    }
}

void replay_tool_end_job(struct replay_tool *tool, size_t job, uint64_t now_ms)
{
    tool->jobs[job].has_ended = true;
    size_t first = job;
    while (tool->replay->jobs[first].is_stage)
        first--;
    if (!advance_command(tool, first, now_ms))
        return;
    tool->busy_slots--;
    size_t needed_by = tool->replay->jobs[first].needed_by;
    if (needed_by)
        tool->jobs[needed_by].need_count--;
    if (needed_by == tool->next_job)
        tool->since_ms = now_ms;
}

uint64_t replay_tool_due_ms(const struct replay_tool *tool)
{
    uint64_t due_ms = next_start_ms(tool);
    for (size_t i = 0; i < tool->coming_count; i++)
        due_ms = min_u64(due_ms, tool->jobs[tool->coming[i]].arrival_ms);
    return due_ms;
}

bool replay_tool_is_done(const struct replay_tool *tool)
{
    return tool->next_job == tool->replay->job_count && !tool->busy_slots;
}
