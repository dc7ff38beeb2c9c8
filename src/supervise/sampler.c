#include "supervise/sampler.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/size.h"

#define FIRST_SAMPLE_MS 20
#define AGE_OVER_SAMPLE_GAP 4
#define THOROUGH_EVERY_MS 10000
/* Speeds are averaged over about this long. */
#define SMOOTHING_MS 500
/* A job seems blocked when it has slept without a break for the first time, or has barely used the
 * CPU and kept its size for the second, as one does that polls. */
#define BLOCKED_ASLEEP_MS 250
#define BLOCKED_POLLING_MS 3000
#define BUSY_CPU_PERMILLE 100
/* A peak has risen when it is higher by a MiB and this part of itself. */
#define RISE_DIVISOR 64

void sampler_start(struct sampler *sampler, pid_t root)
{
    uint64_t now_ms = monotonic_ms();
    *sampler = (struct sampler){
        .started_ms = now_ms,
        .sampled_ms = now_ms,
        .searched_ms = now_ms,
        .active_ms = now_ms,
        .busy_ms = now_ms,
        .was_runnable = true,
    };
    tree_init(&sampler->tree, root);
}

struct totals {
    uint64_t held_bytes;
    uint64_t swapped_bytes;
    uint32_t thread_count;
    bool runnable;
    bool stopped;
    bool all_asleep;
};

static struct totals add_up(struct sampler *sampler)
{
    struct totals totals = {.all_asleep = true};
    for (size_t i = 0; i < sampler->tree.member_count; i++) {
        const struct process *process = &sampler->tree.members[i].process;
        totals.held_bytes += process->held_bytes;
        totals.swapped_bytes += process->swapped_bytes;
        totals.thread_count += process->thread_count;
        totals.runnable |= process->state == 'R';
        totals.all_asleep &= process->state == 'S';
        totals.stopped |= process->state == 'T';
        sampler->largest_file_bytes = max_u64(sampler->largest_file_bytes, process->file_bytes);
    }
    sampler->most_members = (size_t)max_u64(sampler->most_members, sampler->tree.member_count);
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

/* Returns whether a member has ended since the last time. */
static bool refresh_tree(struct tree *tree, bool thorough)
{
    size_t earlier_count = tree->member_count, kept_count = 0;
    AUTO_FREE pid_t *earlier = must(calloc(earlier_count + 1, sizeof *earlier));
    for (size_t i = 0; i < earlier_count; i++)
        earlier[i] = tree->members[i].process.pid;
    tree_refresh(tree, thorough);
    for (size_t i = 0; i < earlier_count; i++)
        for (size_t j = 0; j < tree->member_count; j++)
            kept_count += earlier[i] == tree->members[j].process.pid;
    return kept_count < earlier_count;
}

void sampler_sample(struct sampler *sampler, struct ledger_entry *entry)
{
    uint64_t now_ms = monotonic_ms(), elapsed_ms = now_ms - sampler->sampled_ms;
    uint64_t earlier_cpu_ns = sampler->tree.cpu_ns;
    bool thorough = now_ms - sampler->searched_ms >= THOROUGH_EVERY_MS;
    if (thorough)
        sampler->searched_ms = now_ms;
    sampler->lost_member = refresh_tree(&sampler->tree, thorough);
    struct totals totals = add_up(sampler);
    if (sampler->tree.cpu_ns != earlier_cpu_ns || totals.runnable || sampler->is_suspended)
        sampler->active_ms = now_ms;
    sampler->steady_ms += sampler->is_suspended ? 0 : min_u64(elapsed_ms, LEDGER_MAX_SLEEP_MS);
    if (totals.held_bytes > sampler->risen_bytes + sampler->risen_bytes / RISE_DIVISOR + MIB) {
        sampler->risen_bytes = totals.held_bytes;
        sampler->steady_ms = 0;
    }

    /* A job that wanted a CPU throughout, or was suspended with us, got as far as its CPU time took
     * it. One that sleeps is waiting for something that a CPU would not hasten. */
    uint64_t cpu_us = (sampler->tree.cpu_ns - earlier_cpu_ns) / 1000;
    bool hindered = (totals.runnable && sampler->was_runnable) || totals.stopped ||
                    elapsed_ms > LEDGER_MAX_SLEEP_MS;
    uint64_t advance_us = hindered ? min_u64(cpu_us, elapsed_ms * 1000) : elapsed_ms * 1000;
    sampler->progress_us += advance_us;
    sampler->was_runnable = totals.runnable;
    sampler->sampled_ms = now_ms;
    bool has_changed_size = totals.held_bytes / MIB != sampler->held_bytes / MIB;
    sampler->held_bytes = totals.held_bytes;
    sampler->is_asleep = totals.all_asleep;
    recorder_add(&sampler->recorder, sampler->progress_us / 1000, totals.held_bytes);

    struct policy_job *job = &entry->job;
    uint64_t age_ms = now_ms - sampler->started_ms;
    job->sampled_ms = now_ms;
    job->held_bytes = totals.held_bytes;
    job->observed = recorder_curve(&sampler->recorder);
    if (!sampler->is_suspended) {
        job->speed_permille =
            smooth_permille(&sampler->speed_permille, advance_us, elapsed_ms, age_ms);
        job->cpu_permille = smooth_permille(&sampler->cpu_permille, cpu_us, elapsed_ms, age_ms);
    }
    job->idle_ms = (uint32_t)min_u64(now_ms - sampler->active_ms, UINT32_MAX);
    job->steady_ms = (uint32_t)min_u64(sampler->steady_ms, UINT32_MAX);
    job->process_count = totals.thread_count;
    job->swapped_bytes = totals.swapped_bytes;
    if (has_changed_size || totals.stopped || job->cpu_permille >= BUSY_CPU_PERMILLE ||
        job->speed_permille < 1000 - BUSY_CPU_PERMILLE)
        sampler->busy_ms = now_ms;
}

void sampler_add_spilled(struct sampler *sampler, uint64_t spilled_bytes)
{
    recorder_add(&sampler->recorder, sampler->progress_us / 1000,
                 sampler->held_bytes + spilled_bytes);
}

bool sampler_seems_blocked(const struct sampler *sampler)
{
    return sampler->is_asleep && (sampler->sampled_ms - sampler->active_ms >= BLOCKED_ASLEEP_MS ||
                                  sampler->sampled_ms - sampler->busy_ms >= BLOCKED_POLLING_MS);
}

uint64_t sampler_patience_ms(const struct sampler *sampler)
{
    return max_u64(FIRST_SAMPLE_MS,
                   (sampler->sampled_ms - sampler->started_ms) / AGE_OVER_SAMPLE_GAP);
}

/* Since the last sample the job has kept its speed, unless its CPU time shows that it did better.
 */
static uint64_t last_advance_us(const struct sampler *sampler, uint64_t cpu_us)
{
    uint64_t elapsed_ms = monotonic_ms() - sampler->sampled_ms;
    bool was_sampled = sampler->sampled_ms > sampler->started_ms;
    uint64_t speed_permille = was_sampled ? (uint64_t)sampler->speed_permille : 1000;
    uint64_t used_us = sub_u64(cpu_us, sampler->tree.cpu_ns / 1000);
    return min_u64(max_u64(elapsed_ms * speed_permille, used_us), elapsed_ms * 1000);
}

struct curve sampler_finish(struct sampler *sampler, uint64_t max_rss_bytes, uint64_t cpu_us,
                            uint64_t limit_bytes)
{
    uint64_t progress_ms = (sampler->progress_us + last_advance_us(sampler, cpu_us)) / 1000;
    tree_free(&sampler->tree);
    struct curve sampled = recorder_curve(&sampler->recorder);
    /* The kernel's figure includes the compiler's own code. That is page cache, which may be
     * charged to another cgroup, and a job that was never sampled leaves no measure of it. */
    uint64_t peak_bytes = min_u64(sub_u64(max_rss_bytes, sampler->largest_file_bytes), limit_bytes);
    bool missed_peak = peak_bytes > curve_peak_bytes(&sampled);
    recorder_add(&sampler->recorder, max_u64(1, progress_ms),
                 missed_peak ? peak_bytes : sampler->held_bytes);
    return recorder_curve(&sampler->recorder);
}
