#include "supervise/outside.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/number.h"
#include "probe/holders.h"

#define POLL_MS 20

/* Containers may share a clock and their process ids, but not the same nanosecond. */
static uint64_t draw_random(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return hash_bytes(0, &now, sizeof now);
}

/* Compares the processes with the earlier reading, which it replaces. */
static void find_idle(struct gated_job *gated, const struct lone_wait *wait, uint64_t used_bytes,
                      struct holders *earlier)
{
    const struct machine *machine = &gated->machine;
    struct holders holders = holders_read(machine, memory_tightest(&machine->memory));
    /* A neighbour is a job, and so is idle only as one in our own ledger would be. */
    uint64_t max_cpu_ns =
        wait->is_for_neighbours ? 0 : UINT64_C(1000) * IDLE_MS * OUTSIDE_IDLE_CPU_PERMILLE;
    uint64_t files_bytes = gated_job_tmpfs_bytes(gated);
    gated->outside.idle_bytes = files_bytes + holders_idle_bytes(&holders, earlier, max_cpu_ns,
                                                                 sub_u64(used_bytes, files_bytes));
    holders_free(earlier);
    *earlier = holders;
}

static enum lone_wait_end await_end(struct gated_job *gated, struct lone_wait *wait, bool can_spill)
{
    uint64_t began_ms = monotonic_ms(), next_reading_ms = 0;
    struct holders holders = {0};
    enum lone_wait_end end = LONE_KEEP_WAITING;
    while (end == LONE_KEEP_WAITING && !gated_job_is_cancelled(gated)) {
        registration_sleep(&gated->registration, POLL_MS);
        registration_sync(&gated->registration);
        struct lone_view view = gated_job_lone_view(gated);
        view.can_spill = can_spill;
        wait->elapsed_ms = monotonic_ms() - began_ms;
        if (wait->elapsed_ms >= next_reading_ms) {
            find_idle(gated, wait, lone_job_outside_bytes(&view), &holders);
            view.idle_bytes = gated->outside.idle_bytes;
            next_reading_ms = wait->elapsed_ms + IDLE_MS;
        }
        gated_job_note_wait(gated, wait->elapsed_ms);
        end = lone_job_check_wait(&view, wait);
    }
    holders_free(&holders);
    return end;
}

void outside_await(struct gated_job *gated, bool can_spill)
{
    struct lone_view view = gated_job_lone_view(gated);
    struct lone_wait wait = {
        .reached_bytes = curve_peak_bytes(&gated->registration.entry.job.attempted),
        .outside_bytes = max_u64(gated->outside.seen_bytes, lone_job_outside_bytes(&view)),
        .is_for_neighbours = view.older_neighbour_count > 0,
        .pause_ms = lone_job_pause_ms(&view, gated->attempt.run_ms, draw_random()),
    };
    log_line("%s: waits, because %s hold %s", gated->job->file,
             wait.is_for_neighbours ? "jobs in another ledger and other programs"
                                    : "other programs",
             SIZE_TEXT(wait.outside_bytes));
    journal_queue(&gated->journal);
    enum lone_wait_end end = await_end(gated, &wait, can_spill);
    if (end == LONE_ALL_IDLE || end == LONE_TIME_IS_UP)
        log_line("%s: %s, so the job tries again beside it", gated->job->file,
                 end == LONE_ALL_IDLE ? "what holds that memory is idle, or waits for this job"
                                      : "that memory is still in use");
    if (end == LONE_TIME_IS_UP) {
        view = gated_job_lone_view(gated);
        registration_note_lasting(&gated->registration, lone_job_outside_bytes(&view));
    }
    gated->outside.wait_count++;
    gated->outside.waited_ms += wait.elapsed_ms;
    gated->journal.wait_ms += wait.elapsed_ms;
}
