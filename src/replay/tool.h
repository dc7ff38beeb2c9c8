/* The build tool of a replay, which says when each job reaches the gate. Pure. */
#pragma once

#include "replay/replay.h"

struct replay_tool {
    const struct replay *replay;
    size_t next_job;   /* the first of the next command */
    uint64_t since_ms; /* when the pause before that command began */
    uint32_t busy_slots;
    struct tool_job *jobs;
    size_t *coming; /* the jobs that are in their setup */
    size_t coming_count;
};

void replay_tool_init(struct replay_tool *tool, const struct replay *replay);
void replay_tool_free(struct replay_tool *tool);

/* Starts what may start. Returns whether a job reaches the gate now, and if so which. */
bool replay_tool_take_arrival(struct replay_tool *tool, uint64_t now_ms, size_t *job);

void replay_tool_end_job(struct replay_tool *tool, size_t job, uint64_t now_ms);

/* When it next has something to do, unless a job ends first; or UNKNOWN. */
uint64_t replay_tool_due_ms(const struct replay_tool *tool);

bool replay_tool_is_done(const struct replay_tool *tool);
