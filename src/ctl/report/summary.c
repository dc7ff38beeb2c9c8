#include "ctl/report/summary.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/number.h"
#include "ctl/builds/changes.h"
#include "tools/identify.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Keeps a sum of peaks from overflowing, whatever a damaged journal says. */
#define MAX_PEAK_BYTES (UINT64_C(1) << 42)

static uint64_t peak_of(const struct build_job *job)
{
    return min_u64(known_or(job->peak_bytes, 0), MAX_PEAK_BYTES);
}

static bool ranks_higher(const struct build_job *job, const struct build_job *other)
{
    return peak_of(job) > peak_of(other);
}

static bool takes_longer(const struct build_job *job, const struct build_job *other)
{
    return job->run_ms > other->run_ms;
}

static bool fails_worse(const struct build_job *job, const struct build_job *other)
{
    bool starved = job->outcome == OUTCOME_OUT_OF_MEMORY;
    return starved != (other->outcome == OUTCOME_OUT_OF_MEMORY) ? starved
                                                                : job->left_ms > other->left_ms;
}

static void offer(struct job_list *list, size_t room, const struct build_job *job,
                  bool (*precedes)(const struct build_job *, const struct build_job *))
{
    list->total_count++;
    size_t place = list->shown_count;
    list->shown_count = min_u64(place + 1, room);
    for (; place > 0 && precedes(job, list->shown[place - 1]); place--) {
        if (place < room)
            list->shown[place] = list->shown[place - 1];
    }
    if (place < room)
        list->shown[place] = job;
}

static void count_job(struct summary *summary, const struct build_job *job)
{
    summary->outcome_counts[job->outcome]++;
    summary->waited_count += job->wait_ms > 0;
    summary->wait_ms = add_u64(summary->wait_ms, job->wait_ms);
    summary->longest_wait_ms = max_u64(summary->longest_wait_ms, job->wait_ms);
    summary->restart_count = add_u64(summary->restart_count, job->restart_count);
    if (job->spill_bytes) {
        summary->spilled_count++;
        summary->spilled_peak_bytes = max_u64(summary->spilled_peak_bytes, peak_of(job));
    }
    if (job->peak_bytes != UNKNOWN)
        offer(&summary->heaviest, HEAVIEST_SHOWN, job, ranks_higher);
    summary->cpu_ms = add_u64(summary->cpu_ms, known_or(job->cpu_ms, 0));
    if (job->run_ms)
        offer(&summary->slowest, HEAVIEST_SHOWN, job, takes_longer);
    if (job->restart_count)
        offer(&summary->restarted, JOBS_SHOWN, job, ranks_higher);
    if (job->outcome == OUTCOME_FAILED && job->is_probe)
        summary->harmless_count++;
    else if (job->outcome == OUTCOME_FAILED || job->outcome == OUTCOME_OUT_OF_MEMORY)
        offer(&summary->failed, JOBS_SHOWN, job, fails_worse);
    summary->has_live_job |= job->is_live;
    if (job->outcome == OUTCOME_QUEUED ||
        (job->outcome == OUTCOME_INTERRUPTED && !job->has_started))
        offer(&summary->queued, JOBS_SHOWN, job, ranks_higher);
    if (job->outcome == OUTCOME_UNFINISHED) {
        offer(&summary->unfinished, JOBS_SHOWN, job, ranks_higher);
        summary->unfinished_bytes = add_u64(summary->unfinished_bytes, job->open_peak_bytes);
    }
}

/* The most that the peaks of the jobs in the gate, waiting or running, ever added up to. */
static uint64_t greatest_demand_bytes(const struct build *build)
{
    size_t count = 2 * build->job_count;
    AUTO_FREE struct change *changes = must(calloc(count + 1, sizeof *changes));
    for (size_t i = 0; i < build->job_count; i++) {
        const struct build_job *job = &build->jobs[i];
        uint64_t left_ms = max_u64(job->left_ms, job->arrived_ms + 1);
        changes[2 * i] = (struct change){job->arrived_ms, (int64_t)peak_of(job)};
        changes[2 * i + 1] = (struct change){left_ms, -(int64_t)peak_of(job)};
    }
    return changes_sort(changes, count);
}

static uint64_t add_reserve(uint64_t bytes, const struct reserve *reserve)
{
    if (reserve->bytes != UNKNOWN)
        return add_u64(bytes, reserve->bytes);
    double limit_bytes = (double)bytes / (1 - reserve->share);
    return limit_bytes < 0x1p63 ? (uint64_t)limit_bytes : UNKNOWN;
}

void summary_make(const struct build *build, const struct reserve *reserve, struct summary *summary)
{
    *summary = (struct summary){.build = build, .no_wait_bytes = UNKNOWN};
    for (size_t i = 0; i < build->job_count; i++)
        count_job(summary, &build->jobs[i]);
    for (size_t i = 0; i < build->attempt_count; i++) {
        const struct attempt *attempt = &build->attempts[i];
        if (attempt->was_cut_short)
            summary->lost_ms = add_u64(summary->lost_ms, attempt->end_ms - attempt->start_ms);
    }
    if (summary->waited_count || summary->restart_count)
        summary->no_wait_bytes = add_reserve(greatest_demand_bytes(build), reserve);
}

size_t summary_rank(const struct summary *summary, const struct build_job *job)
{
    for (size_t rank = 0; rank < summary->heaviest.shown_count; rank++) {
        if (summary->heaviest.shown[rank] == job)
            return rank;
    }
    return HEAVIEST_SHOWN;
}

static bool tells_of_signal(uint64_t status, int number)
{
    return status == STATUS_SIGNAL_BASE + (uint64_t)number;
}

const char *summary_state(const struct summary *summary)
{
    const struct build_command *command = &summary->build->command;
    const size_t *counts = summary->outcome_counts;
    if (command->is_running || summary->has_live_job)
        return "running";
    if (counts[OUTCOME_UNFINISHED] || counts[OUTCOME_QUEUED])
        return "killed";
    if (counts[OUTCOME_OUT_OF_MEMORY] ||
        (command->status && known_or(build_outside_kills(summary->build), 0) &&
         (command->has_finished || !command->line)))
        return "out-of-memory";
    if (counts[OUTCOME_INTERRUPTED] || tells_of_signal(command->status, SIGINT) ||
        tells_of_signal(command->status, SIGTERM))
        return "interrupted";
    if (tells_of_signal(command->status, SIGKILL) ||
        (command->line && !command->has_finished && !command->is_unwatched))
        return "killed";
    return summary->build->job_count || command->status != UNKNOWN ? "finished" : "ended";
}

static void note_job(struct verdict_job *noted, const struct build_job *job)
{
    noted->status = job->status;
    noted->file = job->short_file;
    noted->advice = job->advice;
}

struct verdict summary_verdict(const struct summary *summary)
{
    const struct build *build = summary->build;
    const struct build_command *command = &build->command;
    const size_t *counts = summary->outcome_counts;
    bool is_over = !command->is_running && !summary->has_live_job;
    struct verdict_facts facts = {
        .status = command->status,
        .was_cut_off =
            is_over && (counts[OUTCOME_UNFINISHED] || counts[OUTCOME_QUEUED] ||
                        (command->line && !command->has_finished && !command->is_unwatched)),
        .outside_kills = build_outside_kills(build),
        .limit_bytes = build->limit_bytes,
        .last_headroom_bytes = counts[OUTCOME_UNFINISHED] || counts[OUTCOME_INTERRUPTED]
                                   ? build->last_headroom_bytes
                                   : UNKNOWN,
    };
    uint64_t failed_ms = 0;
    for (size_t i = 0; i < build->job_count; i++) {
        const struct build_job *job = &build->jobs[i];
        if (job->outcome == OUTCOME_OUT_OF_MEMORY && facts.unfit.count++ == 0)
            note_job(&facts.unfit, job);
        if (job->outcome == OUTCOME_INTERRUPTED)
            facts.interrupted_status = known_or(job->status, 0);
        if (job->outcome != OUTCOME_FAILED || job->is_probe)
            continue;
        facts.failed.count++;
        if (job->left_ms >= failed_ms)
            note_job(&facts.failed, job);
        failed_ms = max_u64(failed_ms, job->left_ms);
    }
    return verdict_make(&facts);
}

bool summary_is_whole(const struct summary *summary)
{
    const struct build *build = summary->build;
    return build->job_count && strcmp(summary_state(summary), "finished") == 0 &&
           !known_or(build->command.status, summary->failed.total_count) &&
           !known_or(build_outside_kills(build), 0);
}

static bool has_job_named(const struct build *build, const char *name)
{
    for (const struct build_job *job = build->jobs; job && job < build->jobs + build->job_count;
         job++)
        if (program_is_listed(job->compiler, name) ||
            (job->program && program_is_listed(job->program, name)))
            return true;
    return false;
}

void summary_list_unmatched(const struct build *build, struct words *names)
{
    const char *given = build->command.compilers;
    AUTO_FREE char *list = given ? must(strdup(given)) : NULL;
    for (char *rest = list, *name; (name = strsep(&rest, ", \t\r\n\"'"));)
        if (*name && !has_job_named(build, name))
            words_take(names, text_printable(name));
}
