#include "ctl/live/progress.h"

#include "base/clock.h"
#include "base/number.h"
#include "ctl/builds/running.h"
#include "ctl/output.h"
#include "tools/configure_probe.h"

#include <inttypes.h>
#include <string.h>

/* Files such as main.c are in many projects, so this many must match if the directory does not. */
#define MIN_TELLING_MATCHES 3
/* The pace so far counts for little until about this part of the earlier build has been repeated.
 */
#define PACE_SETTLING_DIVISOR 10

/* A large build's journal is slow to read, so this many times as long passes between readings. */
#define REST_FACTOR 20

struct likeness {
    size_t match_count;
    /* What the matched jobs, as far as they have come, took the other time. */
    uint64_t done_work_ms;
};

/* Both lists are in the order of past_job_compare. A present job's run_ms is UNKNOWN once it is
 * done. */
static struct likeness liken(const struct past_build *present, const struct past_build *past)
{
    struct likeness likeness = {0};
    for (size_t i = 0, j = 0; i < present->job_count && j < past->job_count;) {
        const struct past_job *own = &present->jobs[i], *other = &past->jobs[j];
        if (own->name_key == other->name_key) {
            likeness.match_count++;
            likeness.done_work_ms =
                add_u64(likeness.done_work_ms, min_u64(own->run_ms, other->run_ms));
        }
        i += own->name_key <= other->name_key;
        j += own->name_key >= other->name_key;
    }
    return likeness;
}

/* The one that had most of the present jobs; of equals, the latest with the same command. */
static const struct past_build *choose(const struct past_build *present,
                                       const struct past_builds *past)
{
    const struct past_build *best = NULL;
    size_t best_score = 0;
    for (const struct past_build *at = past->items; at && at < past->items + past->count; at++) {
        size_t match_count = liken(present, at).match_count;
        bool is_same_dir = at->dir_key == present->dir_key;
        bool is_same_command = is_same_dir && at->command_key == present->command_key;
        bool is_alike =
            2 * match_count >= present->job_count &&
            (match_count >= MIN_TELLING_MATCHES || is_same_command || (is_same_dir && match_count));
        size_t score = 2 * match_count + is_same_command;
        if (at->job_count && is_alike && score >= best_score) {
            best = at;
            best_score = score;
        }
    }
    return best;
}

/* The first moment at which the build's jobs had run for so long in all, or else its end. */
static uint64_t find_moment_ms(const struct past_build *past, uint64_t work_ms)
{
    uint64_t low_ms = past->start_ms, high_ms = past->end_ms;
    while (low_ms < high_ms) {
        uint64_t middle_ms = low_ms + (high_ms - low_ms) / 2, done_ms = 0;
        for (const struct past_job *job = past->jobs; job < past->jobs + past->job_count; job++)
            done_ms = add_u64(done_ms, min_u64(sub_u64(middle_ms, job->start_ms), job->run_ms));
        if (done_ms < work_ms)
            low_ms = middle_ms + 1;
        else
            high_ms = middle_ms;
    }
    return low_ms - past->start_ms;
}

/* What the earlier build still took from the moment when it had done as much, at the present pace.
 * So a long link at the end counts as long, although it is one job. While no job ran, as in a
 * download, the work stood still, and the clock says where in that stretch we are. */
static uint64_t estimate_left_ms(const struct past_build *past, uint64_t work_ms,
                                 uint64_t elapsed_ms)
{
    uint64_t whole_ms = past->end_ms - past->start_ms;
    uint64_t moment_ms = max_u64(find_moment_ms(past, work_ms),
                                 min_u64(elapsed_ms, find_moment_ms(past, add_u64(work_ms, 1))));
    double settling_ms = 1 + (double)whole_ms / PACE_SETTLING_DIVISOR;
    double pace = ((double)elapsed_ms + settling_ms) / ((double)moment_ms + settling_ms);
    double left_ms = (double)(whole_ms - moment_ms) * pace;
    return left_ms < 0x1p63 ? (uint64_t)left_ms : UNKNOWN;
}

static struct progress progress_make(const struct build *build, const struct past_builds *past,
                                     uint64_t now_ms)
{
    struct progress progress = {.total_count = UNKNOWN, .left_ms = UNKNOWN};
    AUTO_FREE struct past_job *jobs = must(calloc(build->job_count + 1, sizeof *jobs));
    struct past_build present = {.command_key = past_key(build->command.line),
                                 .dir_key = past_key(build->dir),
                                 .jobs = jobs};
    for (size_t i = 0; i < build->job_count; i++) {
        const struct build_job *job = &build->jobs[i];
        if (configure_probe_matches(job->file, NULL))
            continue;
        bool is_done = job->outcome >= OUTCOME_OK, is_waiting = job->outcome == OUTCOME_QUEUED;
        progress.done_count += is_done;
        progress.waiting_count += is_waiting;
        progress.running_count += !is_done && !is_waiting;
        uint64_t run_ms = is_waiting ? 0 : add_u64(job->run_ms, sub_u64(now_ms, build->end_ms));
        jobs[present.job_count++] = (struct past_job){past_key(text_basename(job->file)),
                                                      job->arrived_ms, is_done ? UNKNOWN : run_ms};
    }
    qsort(jobs, present.job_count, sizeof *jobs, past_job_compare);
    const struct past_build *earlier = choose(&present, past);
    if (!earlier)
        return progress;
    progress.total_count = max_u64(earlier->job_count, present.job_count);
    progress.left_ms = estimate_left_ms(earlier, liken(&present, earlier).done_work_ms,
                                        sub_u64(now_ms, build->start_ms));
    return progress;
}

char *progress_describe(const struct progress *progress)
{
    if (progress->total_count == UNKNOWN)
        return text_format("%" PRIu64 " job%s done", progress->done_count,
                           text_plural(progress->done_count));
    if (!progress->left_ms)
        return text_format("%" PRIu64 " of %" PRIu64 " jobs done, taking longer than last time",
                           progress->done_count, progress->total_count);
    return text_format("%" PRIu64 " of %" PRIu64 " jobs done, about %s left", progress->done_count,
                       progress->total_count, DURATION_TEXT(progress->left_ms));
}

static void read_build(struct tracker *tracker, const char *state_dir, bool is_known_to_run)
{
    struct builds builds = {0};
    const char *failed_file;
    journal_read(state_dir, tracker->build_id, builds_add_record, &builds, &failed_file);
    builds_finish(&builds);
    const struct build *build = builds_find(&builds, tracker->build_id);
    if (build && !build->command.has_finished) {
        tracker->is_running = is_known_to_run || running_command_is_alive(&build->command);
        tracker->progress = progress_make(build, &tracker->past, epoch_ms());
    }
    builds_free(&builds);
}

const struct progress *tracker_read(struct tracker *tracker, const struct request *request,
                                    bool has_live_jobs)
{
    AUTO_FREE char *state_dir = settings_state_dir(&request->settings, environ);
    if (!state_dir || request->settings.sysroot || monotonic_ms() < tracker->due_ms)
        return tracker->is_running ? &tracker->progress : NULL;
    AUTO_FREE char *id =
        request->build_id ? must(strdup(request->build_id)) : journal_latest_build(state_dir);
    bool is_known_to_run = has_live_jobs || request->build_id;
    bool is_new = id && (!tracker->build_id || strcmp(id, tracker->build_id) != 0);
    tracker->is_running = false;
    if (!id || (is_new && !is_known_to_run))
        return NULL;
    if (is_new) {
        tracker_free(tracker);
        tracker->build_id = must(strdup(id));
        past_builds_load(&tracker->past, state_dir, id);
    }
    uint64_t began_ms = monotonic_ms();
    read_build(tracker, state_dir, is_known_to_run);
    tracker->due_ms = began_ms + REST_FACTOR * (monotonic_ms() - began_ms);
    return tracker->is_running ? &tracker->progress : NULL;
}

void tracker_free(struct tracker *tracker)
{
    free(tracker->build_id);
    past_builds_free(&tracker->past);
    *tracker = (struct tracker){0};
}
