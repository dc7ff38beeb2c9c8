#include "policy/job_room.h"

#include "base/number.h"
#include "policy/tuning.h"

static uint64_t free_bytes(const struct job_room *room, const struct policy_job *job)
{
    uint64_t held_bytes = add_u64(job->held_bytes, room->other_capped_bytes);
    return sub_u64(min_u64(room->headroom_bytes, sub_u64(job->cap_bytes, held_bytes)),
                   job->reserve_bytes);
}

bool job_room_allows_tokens(const struct job_room *room, const struct policy_job *job)
{
    return !job->restart_count && !room->other_waiting_count &&
           free_bytes(room, job) / TOKEN_ROOM_FACTOR >= job->held_bytes;
}

bool job_room_allows_announcing(const struct job_room *room, const struct policy_job *job)
{
    uint64_t each_bytes = max_u64(job->job_memory_bytes / ANNOUNCE_JOB_DIVISOR, job->held_bytes);
    return job_room_allows_tokens(room, job) &&
           free_bytes(room, job) >= mul_u64(each_bytes, room->other_running_count + 1);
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
