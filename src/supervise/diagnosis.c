#include "supervise/diagnosis.h"

#include "base/cleanup.h"
#include "base/exec.h"
#include "base/message.h"
#include "base/number.h"
#include "base/size.h"
#include "plan/explain.h"
#include "probe/holders.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

/* How much more the job needs is not known, and --spill is only a bound, so it errs high. */
#define SPILL_ADVICE_FACTOR 8
/* A compiler's code and libraries take address space, but are no part of its peak. */
#define MAPPED_CODE_BYTES (512 * MIB)

static char *advise_spill_bound(uint64_t bytes)
{
    return bytes < 2 * GIB ? text_format("--spill %" PRIu64 "M", bytes / MIB)
                           : text_format("--spill %" PRIu64 "G", bytes / GIB);
}

/* NULL if no setting stood in the way. */
static char *advise_spilling(const struct gated_job *gated)
{
    const struct spill *spill = &gated->spill;
    const struct job *job = gated->job;
    uint64_t limit_bytes = gated->journal.limit_bytes;
    uint64_t usual_bytes = mul_u64(limit_bytes, SPILL_DISK_OVER_LIMIT);
    if (job->is_task || job->handling != HANDLING_RESTART || job->spill_obstacle ||
        limit_bytes < SPILL_MIN_LIMIT_BYTES)
        return NULL;
    if (spill->settings->spill_bytes == 0)
        return advise_spill_bound(mul_u64(usual_bytes, SPILL_ADVICE_FACTOR));
    const struct spill_control *control = spill->control;
    if (control && control->refusal_error == SPILL_ERROR_BOUND &&
        control->max_disk_bytes < spill->dir.room_bytes)
        return advise_spill_bound(
            min_u64(mul_u64(max_u64(usual_bytes, control->max_disk_bytes), SPILL_ADVICE_FACTOR),
                    spill->dir.room_bytes));
    bool lacked_disk = control ? control->refusal_error || control->write_error
                               : spill->library && spill->obstacle;
    return lacked_disk ? text_format("--spill-dir on a local disk with more room") : NULL;
}

char *diagnosis_advise_unfit(struct gated_job *gated, bool ran_alone)
{
    struct lone_view view = gated_job_lone_view(gated);
    uint64_t reached_bytes = curve_peak_bytes(&gated->attempt.curve);
    bool had_company = view.older_neighbour_count || view.younger_neighbour_count ||
                       (!ran_alone && reached_bytes < view.limit_bytes / 4 * 3);
    if (had_company)
        return text_format("fewer jobs at once");
    char *spilling = advise_spilling(gated);
    if (spilling)
        return spilling;
    uint64_t others_bytes = sub_u64(view.limit_bytes, lone_job_room_bytes(&view));
    uint64_t spare_bytes = add_u64(others_bytes, view.reserve_bytes);
    if (view.recorded_bytes > reached_bytes) /* history has seen it through, on a larger machine */
        return text_format("a limit of %s", SIZE_TEXT(add_u64(view.recorded_bytes, spare_bytes)));
    return text_format("a limit above %s",
                       SIZE_TEXT(max_u64(add_u64(reached_bytes, spare_bytes), view.limit_bytes)));
}

char *diagnosis_advise_failed(struct gated_job *gated, int wait_status)
{
    const struct machine *machine = &gated->machine;
    if (exit_status_of(wait_status) == STATUS_SIGNAL_BASE + SIGKILL &&
        memory_oom_kills(&machine->kernel, &machine->cgroups.memory) == UNKNOWN)
        return text_format("--memory, if a limit applies that cannot be seen from here");
    /* What was refused may have been as large as all that the job held, as when a table doubles. */
    uint64_t wanted_bytes = 2 * curve_peak_bytes(&gated->attempt.curve) + MAPPED_CODE_BYTES;
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur < wanted_bytes)
        return text_format("a `ulimit -v` above %s", SIZE_TEXT(space.rlim_cur));
    const struct memory_bound *bound = memory_tightest(&machine->memory);
    return bound->source == MEMORY_SOURCE_OVERCOMMIT && bound->headroom_bytes < wanted_bytes
               ? text_format("more swap, or vm.overcommit_memory=0")
               : NULL;
}

static struct process largest_process(const struct machine *machine,
                                      const struct memory_bound *bound)
{
    struct process largest = {0};
    struct holders holders = holders_read(machine, bound);
    for (size_t i = 0; i < holders.count; i++)
        if (holders.at[i].process.held_bytes > largest.held_bytes)
            largest = holders.at[i].process;
    holders_free(&holders);
    return largest;
}

static char *describe_others(const struct machine *machine, const struct memory_bound *bound)
{
    struct process largest = largest_process(machine, bound);
    uint64_t held_bytes = bound->limit_bytes == UNKNOWN
                              ? UNKNOWN
                              : sub_u64(bound->limit_bytes, bound->headroom_bytes);
    return text_format(
        "Other programs and files hold %s (tmpfs: %s; largest process: %s, pid %d, %s).",
        SIZE_TEXT(held_bytes), SIZE_TEXT(holders_tmpfs_bytes(machine, bound)), largest.name,
        largest.pid, SIZE_TEXT(largest.held_bytes));
}

static const char *describe_company(bool ran_alone, bool has_neighbours)
{
    if (has_neighbours)
        return "beside jobs of another user or sandbox";
    return ran_alone ? "even with no other job running" : "and cannot be restarted";
}

char *diagnosis_write(struct gated_job *gated, bool ran_alone, const char *advice)
{
    struct lone_view view = gated_job_lone_view(gated);
    bool has_neighbours = view.older_neighbour_count || view.younger_neighbour_count;
    const struct job *job = gated->job;
    const struct memory_bound *bound = memory_tightest(&gated->machine.memory);
    AUTO_FREE char *source = explain_bound(bound);
    AUTO_FREE char *others = describe_others(&gated->machine, bound);
    if (gated_job_is_spilled(gated))
        return text_format("%s ran out of memory at %s, under a limit of %s (%s), and spilling it "
                           "to disk was given up, because %s. Try %s, or %s.",
                           job->file, SIZE_TEXT(curve_peak_bytes(&gated->attempt.curve)),
                           SIZE_TEXT(bound->limit_bytes), source, gated->spill.obstacle, advice,
                           job->advice);
    AUTO_FREE char *unspilled =
        ran_alone && gated->spill.obstacle
            ? text_format(" It could not be spilled to disk, because %s.", gated->spill.obstacle)
            : must(strdup(""));
    const char *restart_advice = job->is_task && !job->is_idempotent
                                     ? " If it is safe to run again, say so with --idempotent."
                                     : "";
    return text_format(
        "%s ran out of memory %s: the kernel killed %s at %s, under a limit of %s (%s).%s %s "
        "Try %s, or free memory, add swap, or %s.%s%s",
        job->file, describe_company(ran_alone, has_neighbours), job->compiler,
        SIZE_TEXT(curve_peak_bytes(&gated->attempt.curve)), SIZE_TEXT(bound->limit_bytes), source,
        unspilled, others, advice, job->advice, restart_advice,
        bound->dir ? ""
                   : " If a limit applies that cannot be seen from here, state it with --memory.");
}

char *diagnosis_write_spilled(struct gated_job *gated)
{
    struct lone_view view = gated_job_lone_view(gated);
    uint64_t limit_bytes = gated->journal.limit_bytes;
    uint64_t others_bytes = sub_u64(limit_bytes, lone_job_room_bytes(&view));
    uint64_t wanted_bytes =
        curve_peak_bytes(&gated->attempt.curve) + others_bytes + view.reserve_bytes;
    /* A sudden burst near the limit cannot be told from the start of a long climb. */
    if (wanted_bytes <= limit_bytes)
        return text_format("%s seemed about to outgrow %s, so its heap was spilled to %s, which is "
                           "slower; in the end it needed only %s",
                           gated->job->file, SIZE_TEXT(limit_bytes), gated->spill.dir.path,
                           SIZE_TEXT(curve_peak_bytes(&gated->attempt.curve)));
    return text_format("%s did not fit in %s, so its heap was spilled to %s, which is slower; a "
                       "limit of about %s would have avoided that",
                       gated->job->file, SIZE_TEXT(limit_bytes), gated->spill.dir.path,
                       SIZE_TEXT(wanted_bytes));
}
