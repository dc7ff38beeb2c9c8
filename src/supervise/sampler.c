#include "supervise/sampler.h"

#include "base/clock.h"
#include "base/number.h"

#define FIRST_SAMPLE_MS 20
#define AGE_OVER_SAMPLE_GAP 4
#define THOROUGH_EVERY_MS 10000
/* Speeds are averaged over about this long. */
#define SMOOTHING_MS 500

void tracker_start(struct tracker *tracker, pid_t root, bool root_is_keeper)
{
    uint64_t now_ms = monotonic_ms();
    *tracker = (struct tracker){
        .started_ms = now_ms,
        .sampled_ms = now_ms,
        .searched_ms = now_ms,
        .active_ms = now_ms,
        .was_runnable = true,
    };
    tree_init(&tracker->tree, root, root_is_keeper);
}

struct totals {
    uint64_t held_bytes;
    uint64_t swapped_bytes;
    uint32_t thread_count;
    bool runnable;
    bool stopped;
};

static struct totals add_up(struct tracker *tracker)
{
    struct totals totals = {0};
    for (size_t i = 0; i < tracker->tree.member_count; i++) {
        const struct process *process = &tracker->tree.members[i].process;
        totals.held_bytes += process->held_bytes;
        totals.swapped_bytes += process->swapped_bytes;
        totals.thread_count += process->thread_count;
        totals.runnable |= process->state == 'R';
        totals.stopped |= process->state == 'T';
        tracker->largest_file_bytes = max_u64(tracker->largest_file_bytes, process->file_bytes);
    }
    tracker->most_members = (size_t)max_u64(tracker->most_members, tracker->tree.member_count);
    return totals;
}

/* The average is kept as a fraction: at a sample every 3 ms, rounding would lose a tenth of it. */
static uint32_t smooth_permille(float *average, uint64_t part_us, uint64_t elapsed_ms,
                                uint64_t age_ms)
{
    uint64_t earlier_weight = min_u64(age_ms - elapsed_ms, SMOOTHING_MS);
    *average = (*average * (float)earlier_weight + (float)part_us) /
               (float)max_u64(1, earlier_weight + elapsed_ms);
    return (uint32_t)*average;
}

void tracker_sample(struct tracker *tracker, struct ledger_entry *entry)
{
    uint64_t now_ms = monotonic_ms(), elapsed_ms = now_ms - tracker->sampled_ms;
    uint64_t earlier_cpu_ns = tracker->tree.cpu_ns;
    bool thorough = now_ms - tracker->searched_ms >= THOROUGH_EVERY_MS;
    if (thorough)
        tracker->searched_ms = now_ms;
    tree_refresh(&tracker->tree, thorough);
    struct totals totals = add_up(tracker);
    if (tracker->tree.cpu_ns != earlier_cpu_ns)
        tracker->active_ms = now_ms;

    /* A job that wanted a CPU throughout, or was suspended with us, got as far as its CPU time took
     * it. One that sleeps is waiting for something that a CPU would not hasten. */
    uint64_t cpu_us = (tracker->tree.cpu_ns - earlier_cpu_ns) / 1000;
    bool hindered = (totals.runnable && tracker->was_runnable) || totals.stopped ||
                    elapsed_ms > LEDGER_MAX_SLEEP_MS;
    uint64_t advance_us = hindered ? min_u64(cpu_us, elapsed_ms * 1000) : elapsed_ms * 1000;
    tracker->progress_us += advance_us;
    tracker->was_runnable = totals.runnable;
    tracker->sampled_ms = now_ms;
    tracker->held_bytes = totals.held_bytes;
    recorder_add(&tracker->recorder, tracker->progress_us / 1000, totals.held_bytes);

    struct policy_job *job = &entry->job;
    uint64_t age_ms = now_ms - tracker->started_ms;
    job->sampled_ms = now_ms;
    job->held_bytes = totals.held_bytes;
    job->observed = recorder_curve(&tracker->recorder);
    job->speed_permille = smooth_permille(&tracker->speed_permille, advance_us, elapsed_ms, age_ms);
    job->cpu_permille = smooth_permille(&tracker->cpu_permille, cpu_us, elapsed_ms, age_ms);
    job->idle_ms = (uint32_t)min_u64(now_ms - tracker->active_ms, UINT32_MAX);
    job->process_count = totals.thread_count;
    entry->swapped_bytes = totals.swapped_bytes;
}

uint64_t tracker_patience_ms(const struct tracker *tracker)
{
    return max_u64(FIRST_SAMPLE_MS,
                   (tracker->sampled_ms - tracker->started_ms) / AGE_OVER_SAMPLE_GAP);
}

struct curve tracker_finish(struct tracker *tracker, uint64_t max_rss_bytes)
{
    tree_free(&tracker->tree);
    struct curve sampled = recorder_curve(&tracker->recorder);
    /* The kernel's figure includes the compiler's own code, which is page cache. */
    uint64_t peak_bytes = sub_u64(max_rss_bytes, tracker->largest_file_bytes);
    bool missed_peak = peak_bytes > curve_peak_bytes(&sampled);
    uint64_t progress_ms = tracker->progress_us / 1000 + (monotonic_ms() - tracker->sampled_ms);
    recorder_add(&tracker->recorder, max_u64(1, progress_ms),
                 missed_peak ? peak_bytes : tracker->held_bytes);
    return recorder_curve(&tracker->recorder);
}
