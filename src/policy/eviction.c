#include "policy/eviction.h"

#include "base/number.h"

/* How fast a killed job returns its memory: a compiler that held 4 GiB took half a second. */
#define EXIT_BYTES_PER_MS (8 * MIB)

/* A victim that is overdue is assumed to need this many times as long again. */
#define LATE_EXIT_FACTOR 4

/* The evictions for one budget. */
struct eviction {
    const struct policy_view *view;
    const struct budgets *budgets;
    size_t budget;
    uint64_t since_eviction_ms;
    struct policy_verdict *verdicts;
};

static bool is_evictable(const struct policy_job *job)
{
    return (job->flags & (JOB_RESTARTABLE | JOB_ALONE)) == JOB_RESTARTABLE;
}

/* The running jobs of a budget that this decision has not yet evicted. */
struct running {
    const struct policy_job *oldest_live;
    const struct policy_job *last_started; /* of the other live ones that can be evicted */
    const struct policy_job *oldest_idle;
    const struct policy_job *newest_idle; /* that is evictable */
    size_t live_count;
    uint64_t others_bytes; /* of the live ones but the oldest */
    uint64_t dormant_bytes;
};

static struct running list_running(const struct eviction *eviction)
{
    struct running running = {0};
    for (size_t i = 0; i < eviction->view->job_count; i++) {
        const struct policy_job *job = &eviction->view->jobs[i];
        enum job_role role = job_role(job);
        if (eviction->verdicts[i].order == ORDER_EVICT ||
            !budgets_include(eviction->budgets, eviction->budget, job))
            continue;
        if (role == ROLE_DORMANT)
            running.dormant_bytes = add_u64(running.dormant_bytes, job->held_bytes);
        if (job->state != JOB_RUNNING || job->flags & JOB_STOPPED)
            continue;
        if (role == ROLE_DORMANT) {
            running.oldest_idle = running.oldest_idle ? running.oldest_idle : job;
            /* A task that only seems to be a helper may be in the middle of a long computation. */
            if (is_evictable(job) && job->idle_ms >= IDLE_MS)
                running.newest_idle = job;
        } else if (running.live_count++ == 0) {
            running.oldest_live = job;
        } else {
            running.others_bytes = add_u64(running.others_bytes, job->held_bytes);
            if (is_evictable(job) &&
                (!running.last_started || job->started_ms >= running.last_started->started_ms))
                running.last_started = job;
        }
    }
    return running;
}

/* Whether the one live job and the dormant ones both hold enough to matter to the shortage. */
static bool crowds_dormant(const struct budget *budget, const struct policy_job *job,
                           uint64_t dormant_bytes)
{
    if (budget->cap_bytes == UNKNOWN &&
        budget->headroom_bytes >= budget_last_margin_bytes(budget, 0))
        return false;
    return dormant_bytes > budget->reserve_bytes && job->held_bytes > budget->excess_bytes &&
           job->held_bytes > min_u64(budget->reserve_bytes, budget->headroom_bytes);
}

/* The oldest job may yet be the last to have started. It is spared only if it has often been
 * restarted, which bounds repeated work. */
static bool may_restart_oldest(const struct policy_job *oldest)
{
    return is_evictable(oldest) && oldest->restart_count < MAX_RESTARTS;
}

/* The job that loses least by a restart, or NULL. Some job always stays, so the build advances. */
static const struct policy_job *choose_victim(const struct eviction *eviction)
{
    struct running running = list_running(eviction);
    const struct policy_job *oldest = running.oldest_live;
    const struct policy_job *idle = running.newest_idle;
    const struct budget *budget = &eviction->budgets->at[eviction->budget];
    /* No kernel kills at a cap, so jobs that hold next to nothing may run on until they grow. */
    bool others_are_small =
        eviction->budget != MACHINE_BUDGET && running.others_bytes < budget->reserve_bytes / 2;
    if (running.last_started && !others_are_small)
        return oldest->started_ms > running.last_started->started_ms && may_restart_oldest(oldest)
                   ? oldest
                   : running.last_started;
    if (!oldest)
        return idle == running.oldest_idle ? NULL : idle;
    if (idle && idle > oldest)
        return idle;
    if (running.live_count > 1)
        return others_are_small ? NULL : is_evictable(oldest) ? oldest : idle;
    if (!crowds_dormant(budget, oldest, running.dormant_bytes))
        return NULL;
    return may_restart_oldest(oldest) ? oldest : idle;
}

/* Freeing memory takes CPU time, which a crowded machine gives to many processes sooner than to
 * one. So dying jobs are not waited for if they are late and the headroom would not last. */
static bool is_too_late(const struct budget *budget, uint64_t waited_ms)
{
    return waited_ms > REACTION_MS + budget->dying_bytes / EXIT_BYTES_PER_MS &&
           budget->headroom_bytes <
               mul_u64(budget->growth_bytes_per_s, mul_u64(waited_ms, LATE_EXIT_FACTOR)) / 1000;
}

/* What the victims of earlier decisions and of this one are about to free. */
static uint64_t coming_bytes(const struct eviction *eviction)
{
    const struct budget *budget = &eviction->budgets->at[eviction->budget];
    bool too_late =
        eviction->budget == MACHINE_BUDGET && is_too_late(budget, eviction->since_eviction_ms);
    uint64_t bytes = too_late ? 0 : budget->dying_bytes;
    for (size_t i = 0; i < eviction->view->job_count; i++)
        if (eviction->verdicts[i].order == ORDER_EVICT &&
            budgets_include(eviction->budgets, eviction->budget, &eviction->view->jobs[i]))
            bytes = add_u64(bytes, eviction->view->jobs[i].held_bytes);
    return bytes;
}

static bool make_room(const struct eviction *eviction)
{
    const struct budget *budget = &eviction->budgets->at[eviction->budget];
    uint64_t room = add_u64(budget->headroom_bytes, coming_bytes(eviction));
    bool evicted = false;
    for (const struct policy_job *victim; (victim = choose_victim(eviction));) {
        if (room >= budget_margin_bytes(budget, victim->held_bytes / EXIT_BYTES_PER_MS))
            break;
        eviction->verdicts[victim - eviction->view->jobs].order = ORDER_EVICT;
        room = add_u64(room, victim->held_bytes);
        evicted = true;
    }
    return evicted;
}

bool eviction_decide(const struct policy_view *view, const struct budgets *budgets,
                     uint64_t since_eviction_ms, struct policy_verdict *verdicts)
{
    bool evicted = false;
    /* Caps come first: what they free counts for the machine too. */
    for (size_t budget = budgets->count; budget-- > 0;) {
        struct eviction eviction = {view, budgets, budget, since_eviction_ms, verdicts};
        evicted |= make_room(&eviction);
    }
    return evicted;
}
