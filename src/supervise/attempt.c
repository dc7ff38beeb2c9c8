#include "supervise/attempt.h"

#include "base/number.h"
#include "probe/pids.h"

#include <errno.h>
#include <signal.h>

/* Six threads, each at the fastest growth measured in a real compile. */
#define THREADED_GROWTH_BYTES_PER_MS (8 * MIB)
#define MIN_RESCUE_PATIENCE_MS 3

/* The kernel's counters tell a kill from a compile error; exit statuses do not. After one, nvcc
 * exits 137 or 255, g++ 1, and clang 254 or by a signal. */
struct counters {
    uint64_t oom_kills;
    uint64_t fork_refusals;
};

static struct counters read_counters(const struct machine *machine)
{
    bool has_pids_limit = machine->free_pids != UNKNOWN;
    return (struct counters){
        memory_oom_kills(&machine->kernel, &machine->cgroups.memory),
        has_pids_limit ? pids_refusals(&machine->kernel, &machine->cgroups.pids) : 0,
    };
}

/* Where one kill takes the whole container, a threaded nvcc cannot wait for one to be rescued. */
static bool may_need_early_rescue(const struct tenant *tenant, const struct recovery *recovery)
{
    return recovery->has_nvcc_threads && recovery->restartable &&
           memory_kills_whole_group(&tenant->machine.kernel, &tenant->machine.cgroups.memory);
}

static uint64_t headroom_bytes(const struct tenant *tenant)
{
    return memory_tightest(&tenant->machine.memory)->headroom_bytes;
}

static bool needs_early_rescue(struct tenant *tenant)
{
    machine_refresh(&tenant->machine);
    return headroom_bytes(tenant) < tenant->seat.entry.job.reserve_bytes &&
           !seat_others_run(&tenant->seat);
}

/* The policy looks at a lone job only seldom, since it has nobody to evict for it. */
static uint64_t rescue_patience_ms(const struct tenant *tenant)
{
    return max_u64(MIN_RESCUE_PATIENCE_MS, headroom_bytes(tenant) / THREADED_GROWTH_BYTES_PER_MS);
}

/* The keeper must wake and search /proc before it can kill, which took 250 ms on a crowded machine.
 * The processes that were sampled a moment ago need not wait for that. Parents come first. */
static void kill_sampled(const struct tree *tree)
{
    for (size_t i = 0; i < tree->member_count; i++)
        if (tree->members[i].process.pid != tree->root)
            kill(tree->members[i].process.pid, SIGKILL);
}

/* Returns whether the attempt was ended for an early rescue. */
static bool watch(const struct attempt_input *input, struct keeper *keeper,
                  struct keeper_report *report)
{
    struct tenant *tenant = input->tenant;
    struct interruption *interruption = input->interruption;
    bool ordered = false, rescued = false, evicted = false;
    bool rescuable = may_need_early_rescue(tenant, input->recovery);
    for (;;) {
        tenant_rest(tenant, rescuable ? rescue_patience_ms(tenant) : UNKNOWN);
        if (keeper_poll(keeper, input->task, report))
            break;
        tenant_watch(tenant);
        if (ordered)
            continue;
        rescued = rescuable && needs_early_rescue(tenant);
        ordered = interruption_check(interruption) || rescued || tenant->seat.state == JOB_DYING;
        if (ordered)
            keeper_signal(keeper, interruption->signal ? interruption->signal : SIGKILL);
        evicted = ordered && !interruption->signal;
        if (evicted)
            kill_sampled(&tenant->tracker.tree);
    }
    /* The keeper may have seen the job die before it read the order. */
    report->was_killed |= evicted && report->wait_status != 0;
    return rescued;
}

enum mishap attempt_run(const struct attempt_input *input, struct keeper_report *report)
{
    struct tenant *tenant = input->tenant;
    struct counters before = read_counters(&tenant->machine);
    struct keeper keeper;
    if (!keeper_start(&keeper, input->task)) {
        *report = (struct keeper_report){.start_error = errno};
        return MISHAP_NO_PIDS;
    }
    tenant_begin_attempt(tenant, keeper.pid, true);
    bool rescued = watch(input, &keeper, report);
    tenant_end_attempt(tenant, report->max_rss_bytes);
    if (report->start_error)
        return MISHAP_NO_PIDS;
    if (report->wait_status == 0 || interruption_check(input->interruption))
        return MISHAP_NONE;
    if (report->was_killed)
        return rescued ? MISHAP_KERNEL_KILL : MISHAP_EVICTED;
    struct counters after = read_counters(&tenant->machine);
    if (after.oom_kills != before.oom_kills) {
        tenant_count_kernel_kill(tenant);
        return MISHAP_KERNEL_KILL;
    }
    return after.fork_refusals != before.fork_refusals ? MISHAP_NO_PIDS : MISHAP_NONE;
}
