#include "policy/eviction.h"

#include "base/number.h"
#include "base/size.h"

/* A killed compiler that held 4 GiB took half a second to exit. */
#define EXIT_BYTES_PER_MS (8 * MIB)

/* How often a job gives way to dormant ones before they are taken never to wake. */
#define MAX_YIELDS 4

struct scope {
    const struct policy_view *view;
    const struct pools *pools;
    size_t pool;
    uint64_t since_eviction_ms;
    struct policy_verdict *verdicts;
};

static bool in_scope(const struct scope *scope, const struct policy_job *job)
{
    return scope->pool == MACHINE_POOL || pools_find(scope->pools, job) == scope->pool;
}

static bool is_evictable(const struct policy_job *job)
{
    return (job->flags & (JOB_RESTARTABLE | JOB_ALONE)) == JOB_RESTARTABLE;
}

/* The running jobs of a scope that this decision has not yet evicted. */
struct lineup {
    const struct policy_job *oldest_live;
    const struct policy_job *latest_live; /* to have started, of the other evictable live ones */
    const struct policy_job *oldest_idle;
    const struct policy_job *youngest_idle; /* that is evictable */
    size_t live_count;
    uint64_t junior_bytes; /* of the live ones but the oldest */
    uint64_t dormant_bytes;
};

static struct lineup line_up(const struct scope *scope)
{
    struct lineup lineup = {0};
    for (size_t i = 0; i < scope->view->job_count; i++) {
        const struct policy_job *job = &scope->view->jobs[i];
        enum job_role role = job_role(job);
        if (scope->verdicts[i].order == ORDER_EVICT || !in_scope(scope, job))
            continue;
        if (role == ROLE_DORMANT)
            lineup.dormant_bytes = add_u64(lineup.dormant_bytes, job->held_bytes);
        if (job->state != JOB_RUNNING || job->flags & JOB_STOPPED)
            continue;
        if (role == ROLE_DORMANT) {
            lineup.oldest_idle = lineup.oldest_idle ? lineup.oldest_idle : job;
            lineup.youngest_idle = is_evictable(job) ? job : lineup.youngest_idle;
        } else if (lineup.live_count++ == 0) {
            lineup.oldest_live = job;
        } else {
            lineup.junior_bytes = add_u64(lineup.junior_bytes, job->held_bytes);
            if (is_evictable(job) &&
                (!lineup.latest_live || job->started_ms >= lineup.latest_live->started_ms))
                lineup.latest_live = job;
        }
    }
    return lineup;
}

/* Whether the last live job and the dormant ones are each a real part of the shortage. */
static bool crowds_dormant(const struct pool *pool, const struct policy_job *job,
                           uint64_t dormant_bytes)
{
    return dormant_bytes > pool->reserve_bytes && job->held_bytes > pool->excess_bytes &&
           job->held_bytes > min_u64(pool->reserve_bytes, pool->headroom_bytes);
}

/* The job that loses least by a restart, or NULL. Some job always stays, so that the build
 * advances: the oldest, unless what is left beside it cannot be restarted. */
static const struct policy_job *choose_victim(const struct scope *scope)
{
    struct lineup lineup = line_up(scope);
    const struct policy_job *oldest = lineup.oldest_live;
    const struct policy_job *idle = lineup.youngest_idle;
    const struct pool *pool = &scope->pools->at[scope->pool];
    /* No kernel enforces a cap, so jobs that hold next to nothing can wait to show what they need.
     */
    bool trifling = scope->pool != MACHINE_POOL && lineup.junior_bytes < pool->reserve_bytes / 2;
    if (lineup.latest_live && !trifling)
        return lineup.latest_live;
    if (!oldest)
        return idle == lineup.oldest_idle ? NULL : idle;
    if (idle && idle > oldest)
        return idle;
    if (lineup.live_count > 1)
        return trifling ? NULL : is_evictable(oldest) ? oldest : idle;
    if (!crowds_dormant(pool, oldest, lineup.dormant_bytes))
        return NULL;
    return is_evictable(oldest) && oldest->restart_count < MAX_YIELDS ? oldest : idle;
}

/* Freeing memory takes CPU time, which a crowded machine gives to many processes sooner than to
 * one. So dying jobs are not waited for if they are late and the headroom would not last. */
static bool is_too_late(const struct pool *pool, uint64_t waited_ms)
{
    return waited_ms > REACTION_MS + pool->dying_bytes / EXIT_BYTES_PER_MS &&
           pool->headroom_bytes < mul_u64(pool->growth_bytes_per_s, mul_u64(waited_ms, 4)) / 1000;
}

/* The room on its way, from earlier decisions and from this one. */
static uint64_t coming_bytes(const struct scope *scope)
{
    const struct pool *pool = &scope->pools->at[scope->pool];
    bool hopeless = scope->pool == MACHINE_POOL && is_too_late(pool, scope->since_eviction_ms);
    uint64_t bytes = hopeless ? 0 : pool->dying_bytes;
    for (size_t i = 0; i < scope->view->job_count; i++)
        if (scope->verdicts[i].order == ORDER_EVICT && in_scope(scope, &scope->view->jobs[i]))
            bytes = add_u64(bytes, scope->view->jobs[i].held_bytes);
    return bytes;
}

static bool relieve(const struct scope *scope)
{
    const struct pool *pool = &scope->pools->at[scope->pool];
    uint64_t room = add_u64(pool->headroom_bytes, coming_bytes(scope));
    bool evicted = false;
    for (const struct policy_job *victim; (victim = choose_victim(scope));) {
        if (room >= pool_margin_bytes(pool, victim->held_bytes / EXIT_BYTES_PER_MS))
            break;
        scope->verdicts[victim - scope->view->jobs].order = ORDER_EVICT;
        room = add_u64(room, victim->held_bytes);
        evicted = true;
    }
    return evicted;
}

bool eviction_decide(const struct policy_view *view, const struct pools *pools,
                     uint64_t since_eviction_ms, struct policy_verdict *verdicts)
{
    bool evicted = false;
    /* Caps come first: what they free counts for the machine too. */
    for (size_t pool = pools->count; pool-- > 0;) {
        struct scope scope = {view, pools, pool, since_eviction_ms, verdicts};
        evicted |= relieve(&scope);
    }
    return evicted;
}
