#include "policy/job_room.h"

#include "base/number.h"

/* A job may start more workers while this many times its own size is free. */
#define TOKEN_ROOM_FACTOR 2

/* A job that announces an early output, as rustc does its metadata, can no longer be restarted. So
 * all such jobs must have room for --job-memory, or for this many times what history says. */
#define ANNOUNCE_RECORD_FACTOR 2
/* The first needs only this part of that room, since all other jobs can be evicted for it. */
#define ANNOUNCE_FIRST_DIVISOR 3

/* earlyoom and systemd-oomd act at about a tenth free, and a sample may be a little old. */
#define SHORT_OF_MEMORY_PERCENT 15

/* A job that never held this part of the limit is not what the kernel or earlyoom would choose. */
#define VICTIM_LIMIT_DIVISOR 20

static uint64_t free_bytes(const struct job_room *room, const struct policy_job *job)
{
    uint64_t held_bytes =
        add_u64(add_u64(job->held_bytes, room->other_capped_bytes), job->cap_outside_bytes);
    return sub_u64(min_u64(room->headroom_bytes, sub_u64(job->cap_bytes, held_bytes)),
                   job->reserve_bytes);
}

bool job_room_allows_tokens(const struct job_room *room, const struct policy_job *job)
{
    return !job->restart_count && !room->other_waiting_count &&
           free_bytes(room, job) / TOKEN_ROOM_FACTOR >= job->held_bytes;
}

/* rustc may hold a tenth of its peak when its metadata is done, so its size then says little. */
static uint64_t possible_growth_bytes(const struct policy_job *job)
{
    uint64_t peak_bytes = job->job_memory_bytes;
    if (job->recorded.duration_ms)
        peak_bytes =
            max_u64(curve_peak_bytes(&job->recorded), job->held_bytes) * ANNOUNCE_RECORD_FACTOR;
    return sub_u64(peak_bytes, job->held_bytes);
}

void job_room_count_growth(struct job_room *room, const struct policy_job *job,
                           const struct policy_job *other)
{
    /* An older job may be announcing at this very moment, and will not have counted this one. */
    if (!(other->flags & JOB_RESTARTABLE) || other->ticket < job->ticket)
        room->other_growth_bytes = add_u64(room->other_growth_bytes, possible_growth_bytes(other));
}

bool job_room_allows_announcing(const struct job_room *room, const struct policy_job *job)
{
    uint64_t own_bytes = room->other_growth_bytes
                             ? possible_growth_bytes(job)
                             : possible_growth_bytes(job) / ANNOUNCE_FIRST_DIVISOR;
    return job_room_allows_tokens(room, job) &&
           free_bytes(room, job) >= add_u64(own_bytes, room->other_growth_bytes);
}

bool job_room_was_short(uint64_t limit_bytes, uint64_t least_headroom_bytes)
{
    return limit_bytes != UNKNOWN &&
           least_headroom_bytes < limit_bytes / 100 * SHORT_OF_MEMORY_PERCENT;
}

bool job_room_is_likely_victim(uint64_t limit_bytes, uint64_t peak_bytes)
{
    return peak_bytes >= known_or(limit_bytes, 0) / VICTIM_LIMIT_DIVISOR;
}
