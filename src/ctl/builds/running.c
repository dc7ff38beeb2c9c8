#include "ctl/builds/running.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/number.h"
#include "ctl/builds/choice.h"
#include "probe/kernel.h"
#include "probe/process.h"

#include <string.h>
#include <sys/stat.h>

/* How far the journal's and the ledger's times for one arrival may differ. */
#define ARRIVAL_SLACK_MS 1000
#define MAX_COUNTER_FILE_BYTES 4096

static void add_ledger(const struct ledger *ledger, void *context)
{
    struct live_jobs *jobs = context;
    size_t count;
    AUTO_FREE struct ledger_entry *entries = ledger_list(ledger, &count);
    jobs->items = must(reallocarray(jobs->items, jobs->count + count + 1, sizeof *entries));
    memcpy(jobs->items + jobs->count, entries, count * sizeof *entries);
    jobs->count += count;
}

void live_jobs_add_all(struct live_jobs *jobs, const struct settings *settings)
{
    ledger_for_each(settings, add_ledger, jobs);
}

bool running_command_is_alive(const struct build_command *command)
{
    struct process process;
    return command->pid <= INT32_MAX && process_read((pid_t)command->pid, &process) &&
           process.state != 'Z' && process_start_ticks((pid_t)command->pid) == command->start_ticks;
}

static bool is_same_job(const struct build_job *job, const struct ledger_entry *entry,
                        uint64_t arrived_ms)
{
    if (max_u64(job->arrived_ms, arrived_ms) - min_u64(job->arrived_ms, arrived_ms) >
        ARRIVAL_SLACK_MS)
        return false;
    AUTO_FREE char *file = text_printable(text_basename(entry->file));
    return text_ends_with(job->file, file);
}

/* The journal cannot tell a job that still runs from one that was killed, but the ledger can. */
static void mark_jobs(const struct live_jobs *live, struct builds *builds)
{
    uint64_t boot_ms = epoch_ms() - monotonic_ms();
    for (size_t b = 0; b < builds->count; b++) {
        for (size_t j = 0; j < builds->items[b].job_count; j++) {
            struct build_job *job = &builds->items[b].jobs[j];
            for (size_t e = 0; e < live->count && job->outcome < OUTCOME_OK && !job->is_live; e++)
                job->is_live =
                    is_same_job(job, &live->items[e], boot_ms + live->items[e].job.arrived_ms);
            if (job->is_live && job->outcome == OUTCOME_UNFINISHED)
                job->outcome = OUTCOME_RUNNING;
        }
    }
}

/* The kernel's count of kills in the build's cgroup now, or UNKNOWN. A later cgroup may have the
 * same path, as when a container is restarted, and then its count says nothing. */
static uint64_t count_kills(const struct build *build)
{
    const struct build_command *command = &build->command;
    struct stat counter;
    uint64_t boot_s = kernel_read_key(&(struct kernel){0}, "/proc", "stat", "btime");
    if (!command->oom_kills_path || stat(command->oom_kills_path, &counter) != 0)
        return UNKNOWN;
    AUTO_FREE char *counts = file_read(command->oom_kills_path, MAX_COUNTER_FILE_BYTES, NULL);
    uint64_t count = number_by_key(counts, "oom_kill");
    if (command->oom_kills_inode == UNKNOWN) /* in an older journal, only a rise says something */
        return count > command->oom_kills ? count : UNKNOWN;
    return counter.st_ino == command->oom_kills_inode && boot_s <= build->start_ms / 1000 ? count
                                                                                          : UNKNOWN;
}

/* For a command whose end is not recorded, the kernel knows more than the journal. */
static void examine_command(struct build *build, bool is_latest)
{
    struct build_command *command = &build->command;
    if (command->has_finished)
        return;
    command->is_running = running_command_is_alive(command);
    if (is_latest)
        command->last_oom_kills = known_or(count_kills(build), command->last_oom_kills);
}

void running_mark(struct builds *builds, const struct live_jobs *live)
{
    mark_jobs(live, builds);
    const char *own_id = environment_get(environ, VARIABLE_BUILD_ID);
    bool is_latest = true;
    for (size_t i = builds->count; i-- > 0;) {
        struct build *build = &builds->items[i];
        /* A buildguard that has only started this report is not the build to report on. */
        if (own_id && strcmp(build->id, own_id) == 0 && build->command.pid == (uint64_t)getpid())
            build->command.is_unwatched = true;
        else
            examine_command(build, is_latest);
        is_latest = is_latest && choice_is_trivial(build);
    }
}
