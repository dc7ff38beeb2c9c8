#include "policy/lone_job.h"

#include "base/number.h"
#include "policy/budget.h"

/* Under a small limit, any short burst would seem to lead past it. So a job is not spilled while
 * more than this part of the limit is free, unless a kill would take the whole container. */
#define BURST_LIMIT_DIVISOR 4

/* Memory outside the gate is worth waiting for, a few times, if it is at least this part of the
 * limit and more than a build tool and its queue usually hold. */
#define OUTSIDE_LIMIT_DIVISOR 4
#define OUTSIDE_MIN_BYTES (64 * MIB)
#define OUTSIDE_MAX_WAITS 8

/* If outside memory goes this soon after the job's own, it may be that of another guard that gave
 * way at the same moment. The room must then stay free for a random time of up to OUTSIDE_PAUSE_MS,
 * so that two guards collide about once in fifty times. Otherwise a part of that time is enough. */
#define OUTSIDE_IN_STEP_MS 250
#define OUTSIDE_PAUSE_MS 4000
#define OUTSIDE_LATER_PAUSE_DIVISOR 8

/* If outside memory grows by this part of the job's size, another has taken the room. */
#define OUTSIDE_GROWTH_DIVISOR 32

/* Neighbours are jobs in other ledgers. They are waited for only while more than this part of the
 * limit is held outside the job, which tries any room after a pause that doubles each time. */
#define NEIGHBOUR_LIMIT_DIVISOR 10
#define NEIGHBOUR_PAUSE_MS 2000

uint64_t lone_job_outside_bytes(const struct lone_view *view)
{
    if (view->limit_bytes == UNKNOWN)
        return 0;
    uint64_t ledger_bytes = add_u64(view->held_bytes, view->gated_bytes);
    return sub_u64(view->limit_bytes, add_u64(view->headroom_bytes, ledger_bytes));
}

/* Neighbours that hold next to nothing are in nobody's way, however long they stay. */
static bool may_be_crowded(const struct lone_view *view)
{
    return sub_u64(lone_job_outside_bytes(view), max_u64(view->fixed_bytes, view->idle_bytes)) >
           view->limit_bytes / NEIGHBOUR_LIMIT_DIVISOR;
}

static bool yields_to_neighbours(const struct lone_view *view)
{
    return view->older_neighbour_count && may_be_crowded(view) &&
           view->waited_ms < NEIGHBOUR_WAIT_MS;
}

/* A program that sleeps may yet wake and end. That is worth a wait if nothing else can help. */
static bool may_be_freed(const struct lone_view *view)
{
    bool has_remedy = view->can_spill && lone_job_room_bytes(view) >= SPILL_MIN_LIMIT_BYTES;
    uint64_t staying_bytes =
        max_u64(max_u64(view->fixed_bytes, view->lasting_bytes), has_remedy ? view->idle_bytes : 0);
    return sub_u64(lone_job_outside_bytes(view), staying_bytes) >=
           max_u64(view->limit_bytes / OUTSIDE_LIMIT_DIVISOR, OUTSIDE_MIN_BYTES);
}

bool lone_job_should_wait(const struct lone_view *view)
{
    return yields_to_neighbours(view) ||
           (view->wait_count < OUTSIDE_MAX_WAITS && may_be_freed(view));
}

uint64_t lone_job_room_bytes(const struct lone_view *view)
{
    return min_u64(view->cap_bytes, add_u64(view->headroom_bytes, view->held_bytes));
}

bool lone_job_spills_at_once(const struct lone_view *view, uint64_t needed_bytes)
{
    return needed_bytes > view->cap_bytes ||
           (needed_bytes > sub_u64(lone_job_room_bytes(view), view->reserve_bytes) &&
            !lone_job_should_wait(view));
}

bool lone_job_cannot_fit(const struct lone_view *view, uint64_t needed_bytes, uint64_t file_bytes)
{
    return !view->can_swap && needed_bytes / 5 * 4 > view->limit_bytes &&
           file_bytes > view->limit_bytes / 4 * 3;
}

/* What is left when neither fewer workers nor a wait can help. */
static enum lone_order choose_last_order(const struct lone_view *view)
{
    if (view->can_swap && !view->kills_whole_group)
        return LONE_CARRY_ON;
    if (view->is_spilled)
        return LONE_GIVE_UP_SPILL;
    bool has_fitted = view->held_bytes <= view->recorded_bytes &&
                      view->recorded_bytes < lone_job_room_bytes(view);
    return view->can_spill && !has_fitted ? LONE_SPILL : LONE_CARRY_ON;
}

static enum lone_order choose_order(const struct lone_view *view)
{
    if (yields_to_neighbours(view))
        return LONE_MAKE_WAY;
    /* Younger neighbours make way for this job. */
    if (view->younger_neighbour_count && may_be_crowded(view))
        return LONE_CARRY_ON;
    if (view->has_leaner_retry)
        return LONE_GO_LEANER;
    return lone_job_should_wait(view) ? LONE_MAKE_WAY : choose_last_order(view);
}

/* What must stay free however slowly the job grows. It is more where a kill would hit a neighbour,
 * or end the whole container. */
static uint64_t least_margin_bytes(const struct lone_view *view)
{
    uint64_t turn_bytes = view->is_crowded ? TURN_BYTES : 0;
    if (yields_to_neighbours(view))
        return add_u64(view->reserve_bytes, turn_bytes);
    uint64_t fastest_bytes = LONE_GROWTH_BYTES_PER_MS * REACTION_MS;
    return turn_bytes / 2 +
           (view->kills_whole_group ? min_u64(view->reserve_bytes, fastest_bytes) : 0);
}

/* The headroom at which the order is given. */
static uint64_t find_margin_bytes(const struct lone_view *view, enum lone_order order)
{
    struct budget budget = {.reserve_bytes = view->reserve_bytes,
                            .growth_bytes_per_s = view->growth_bytes_per_s};
    if (order == LONE_SPILL && !view->kills_whole_group)
        budget.growth_bytes_per_s =
            min_u64(budget.growth_bytes_per_s,
                    mul_u64(view->limit_bytes / BURST_LIMIT_DIVISOR / REACTION_MS, 1000));
    /* The younger a neighbour, the sooner it goes, so that they do not all go at once. */
    return mul_u64(budget_last_margin_bytes(&budget, least_margin_bytes(view)),
                   2 + min_u64(view->older_neighbour_count, 4)) /
           2;
}

struct lone_verdict lone_job_decide(const struct lone_view *view)
{
    if (view->has_leaner_retry && view->held_bytes > view->cap_bytes)
        return (struct lone_verdict){LONE_GO_LEANER, 0};
    if (view->can_spill && view->held_bytes > view->cap_bytes)
        return (struct lone_verdict){LONE_SPILL, 0};
    enum lone_order order = choose_order(view);
    uint64_t margin_bytes = find_margin_bytes(view, order);
    /* Ending a job that holds next to nothing would not help. */
    if (order != LONE_CARRY_ON && view->headroom_bytes < margin_bytes &&
        view->held_bytes > view->reserve_bytes / 2)
        return (struct lone_verdict){order, 0};
    /* One that has fitted before is watched closely, in case it has grown since. */
    bool may_be_spilled = view->can_spill && (!view->can_swap || view->kills_whole_group);
    if (order == LONE_CARRY_ON && !view->younger_neighbour_count && !may_be_spilled &&
        view->headroom_bytes < margin_bytes)
        return (struct lone_verdict){LONE_CARRY_ON, UNKNOWN};
    /* With nothing to do yet, it is enough to notice in time that others are taking memory. */
    uint64_t room_bytes =
        order == LONE_CARRY_ON && !may_be_spilled
            ? max_u64(view->headroom_bytes, view->limit_bytes / OUTSIDE_LIMIT_DIVISOR)
            : sub_u64(view->headroom_bytes, margin_bytes);
    return (struct lone_verdict){LONE_CARRY_ON,
                                 max_u64(LONE_MIN_LOOK_MS, room_bytes / LONE_GROWTH_BYTES_PER_MS)};
}

uint64_t lone_job_pause_ms(const struct lone_view *view, uint64_t run_ms, uint64_t random)
{
    uint64_t range_ms = mul_u64(max_u64(run_ms, OUTSIDE_PAUSE_MS), view->wait_count + UINT64_C(1));
    return random % min_u64(range_ms, OUTSIDE_WAIT_MS / 2);
}

static enum lone_wait_end check_wait_for_programs(const struct lone_view *view,
                                                  struct lone_wait *wait)
{
    uint64_t outside_bytes = lone_job_outside_bytes(view);
    bool is_high = outside_bytes >= wait->outside_bytes / 4 * 3;
    if (is_high ||
        sub_u64(outside_bytes, wait->least_bytes) > wait->reached_bytes / OUTSIDE_GROWTH_DIVISOR) {
        wait->taken_ms = wait->elapsed_ms;
        wait->least_bytes = outside_bytes;
    }
    wait->least_bytes = min_u64(wait->least_bytes, outside_bytes);
    /* Memory that did not go together with the job is less likely to have been another guard's. */
    uint64_t pause_ms = wait->taken_ms < OUTSIDE_IN_STEP_MS
                            ? wait->pause_ms
                            : OUTSIDE_IN_STEP_MS + wait->pause_ms / OUTSIDE_LATER_PAUSE_DIVISOR;
    if (wait->elapsed_ms - wait->taken_ms > pause_ms)
        return LONE_HAS_ROOM;
    if (is_high && !may_be_freed(view))
        return LONE_ALL_IDLE;
    return wait->elapsed_ms < OUTSIDE_WAIT_MS ? LONE_KEEP_WAITING : LONE_TIME_IS_UP;
}

enum lone_wait_end lone_job_check_wait(const struct lone_view *view, struct lone_wait *wait)
{
    if (!wait->is_for_neighbours)
        return check_wait_for_programs(view, wait);
    uint64_t pause_ms = (uint64_t)NEIGHBOUR_PAUSE_MS << min_u64(view->wait_count, 8);
    uint64_t wanted_bytes = add_u64(mul_u64(wait->reached_bytes, 2), view->reserve_bytes);
    if (!view->older_neighbour_count || !may_be_crowded(view) ||
        (wait->elapsed_ms >= pause_ms && view->headroom_bytes >= wanted_bytes))
        return LONE_HAS_ROOM;
    return add_u64(view->waited_ms, wait->elapsed_ms) < NEIGHBOUR_WAIT_MS ? LONE_KEEP_WAITING
                                                                          : LONE_TIME_IS_UP;
}

bool thrashing_add(struct thrashing *thrashing, uint64_t paging_ms, uint64_t working_ms)
{
    thrashing->paging_ms += paging_ms;
    thrashing->working_ms += working_ms;
    if (thrashing->working_ms >= THRASHING_MIN_WORK_MS)
        *thrashing = (struct thrashing){0};
    return thrashing->paging_ms >= THRASHING_MAX_PAGING_MS;
}
