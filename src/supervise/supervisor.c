/* The back end that runs a compiler as our own child, through a keeper, and so can restart it. */
#include "supervise/supervisor.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/exec.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/log.h"
#include "base/message.h"
#include "supervise/cancel.h"
#include "supervise/input_copy.h"
#include "supervise/keeper.h"
#include "supervise/lifecycle.h"
#include "supervise/output.h"
#include "tools/task.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* An evicted process has time to remove its files, unless it holds this much and has outlived the
 * short grace, or has gone on growing by that much. A driver, whose files they are, stays small. */
#define LARGE_PROCESS_BYTES (8 * MIB)
#define LARGE_PROCESS_GRACE_MS 100
/* With memory to spare, what a task has printed is passed on once it has slept this long. */
#define TASK_ASLEEP_MS 500

struct supervisor {
    struct job job;
    struct jobserver jobserver;
    bool has_jobserver;
    struct input_copy input;
    struct keeper keeper;

    /* Of the present attempt, or else the last. */
    char *file_obstacle; /* the reason that goes with ATTEMPT_CHANGED_FILE */
    bool has_closed_inherited;
    uint64_t evicted_ms;
    uint64_t evicted_bytes;
};

static int get_cancel_signal(void *context)
{
    (void)context;
    return cancel_signal();
}

static pid_t start(void *context, const struct attempt_setup *setup)
{
    struct supervisor *self = context;
    bool has_own_jobserver =
        setup->is_restartable &&
        (self->has_jobserver || (self->job.makes_own_tokens && setup->leaner_count));
    self->keeper.jobserver = has_own_jobserver ? &self->jobserver : NULL;
    input_copy_rewind(&self->input);
    int error = keeper_start(&self->keeper, setup);
    return error ? error : self->keeper.pid;
}

static bool wait_for_end(void *context, struct registration *registration, uint64_t max_ms,
                         struct attempt_end *end)
{
    struct supervisor *self = context;
    const struct shared_attempt *shared = self->keeper.shared;
    registration_sleep(registration, max_ms);
    if (!keeper_poll(&self->keeper)) {
        if (shared->has_started && keeper_leaves_descriptors(&self->job) &&
            !self->has_closed_inherited) {
            file_close_inherited();
            self->has_closed_inherited = true;
        }
        return false;
    }
    *end = shared->end;
    end->was_evicted = shared->state == ATTEMPT_EVICTED;
    if (end->wait_status != 0)
        end->evidence = outcome_read_evidence(end->wait_status, shared->messages.bytes,
                                              shared->messages.length);
    if (cancel_signal() && end->wait_status != 0) {
        /* A signal to our process group can end the compiler before the keeper hears of it. */
        job_files_discard(&self->keeper.files, shared->has_daemons);
        if (shared->was_killed)
            end->wait_status = cancel_signal();
    }
    return true;
}

static const char *describe_commitment(const struct supervisor *self)
{
    static const char *const REASONS[] = {
        [ATTEMPT_WROTE_STDOUT] = "it has written to stdout",
        [ATTEMPT_READ_STDIN] = "it has read its stdin",
        [ATTEMPT_PRINTED_MUCH] = "it has printed more messages than can be held back",
        [ATTEMPT_SEEMS_BLOCKED] = "it may be waiting for an answer",
        [ATTEMPT_ANNOUNCED] = "the build tool has been told of one of its outputs",
    };
    uint32_t state = self->keeper.shared->state;
    return state == ATTEMPT_CHANGED_FILE ? self->file_obstacle : REASONS[state];
}

static void signal_members(const struct tree *tree, int number, uint64_t min_held_bytes)
{
    for (size_t i = 0; i < tree->member_count; i++) {
        const struct process *process = &tree->members[i].process;
        if (process->pid != tree->root && process->held_bytes >= min_held_bytes)
            kill(process->pid, number);
    }
}

/* Parents are stopped first and continued last, so that none sees a child that is stopped. */
static void suspend(const struct tree *tree, bool is_suspended)
{
    if (is_suspended)
        signal_members(tree, SIGSTOP, 0);
    for (size_t i = tree->member_count; !is_suspended && i-- > 1;)
        kill(tree->members[i].process.pid, SIGCONT);
}

static uint64_t sum_held_bytes(const struct tree *tree)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < tree->member_count; i++)
        bytes += tree->members[i].process.held_bytes;
    return bytes;
}

static bool holds_announcement(const struct supervisor *self)
{
    const struct shared_attempt *shared = self->keeper.shared;
    const char *text = self->job.announcement;
    return text && shared->state == ATTEMPT_OPEN &&
           memmem(shared->messages.bytes, shared->messages.length, text, strlen(text));
}

/* Tests print and then sleep as a matter of course, so a task stays restartable for longer. But its
 * runner may be waiting for that line, as for a server's address. */
static bool awaits_answer(const struct supervisor *self, const struct attempt_news *news)
{
    const struct shared_attempt *shared = self->keeper.shared;
    if (!self->job.is_idempotent)
        return news->seems_blocked && (shared->messages.length || isatty(STDIN_FILENO));
    return (shared->messages.length || shared->data.length) &&
           (news->may_be_helper || (news->may_announce && news->asleep_ms >= TASK_ASLEEP_MS));
}

static const char *update(void *context, const struct attempt_news *news)
{
    struct supervisor *self = context;
    struct shared_attempt *shared = self->keeper.shared;
    if (shared->state == ATTEMPT_EVICTED) {
        if (monotonic_ms() - self->evicted_ms >= LARGE_PROCESS_GRACE_MS ||
            sum_held_bytes(news->tree) >= self->evicted_bytes + LARGE_PROCESS_BYTES)
            signal_members(news->tree, SIGKILL, LARGE_PROCESS_BYTES);
        return NULL;
    }
    shared->may_have_tokens = news->may_have_tokens;
    if ((awaits_answer(self, news) && attempt_leave_open_state(shared, ATTEMPT_SEEMS_BLOCKED)) ||
        (news->may_announce && holds_announcement(self) &&
         attempt_leave_open_state(shared, ATTEMPT_ANNOUNCED)))
        keeper_wake(&self->keeper);
    return describe_commitment(self);
}

/* tree is NULL once the job has ended. */
static enum attempt_state find_lasting_effect(struct supervisor *self, const struct tree *tree)
{
    if (input_copy_is_used_up(&self->input))
        return ATTEMPT_READ_STDIN;
    AUTO_FREE char *path = job_files_find_changed(&self->keeper.files);
    if (!path && tree && !self->job.is_idempotent)
        path = job_files_find_appended(&self->keeper.files, tree);
    if (!path)
        return ATTEMPT_OPEN;
    self->file_obstacle = text_format("it has changed %s, which a second run might add to", path);
    return ATTEMPT_CHANGED_FILE;
}

/* The keeper would have to wake and search /proc before it could act, which took 250 ms on a
 * crowded machine. So the processes that were sampled a moment ago are signalled from here. */
static const char *evict(void *context, struct tree *tree)
{
    struct supervisor *self = context;
    struct shared_attempt *shared = self->keeper.shared;
    /* Stopped, the job neither grows nor writes while its files are looked at. */
    signal_members(tree, SIGSTOP, 0);
    /* A stage that was born since the sample would write its file after the driver had removed it.
     */
    tree_refresh(tree, false);
    signal_members(tree, SIGSTOP, 0);
    enum attempt_state effect = find_lasting_effect(self, tree);
    /* SIGTERM lets a driver remove its temporary files, and ends its stages at once. */
    if (attempt_leave_open_state(shared, effect == ATTEMPT_OPEN ? ATTEMPT_EVICTED : effect) &&
        effect == ATTEMPT_OPEN)
        signal_members(tree, SIGTERM, 0);
    signal_members(tree, SIGCONT, 0);
    keeper_wake(&self->keeper);
    self->evicted_ms = monotonic_ms();
    self->evicted_bytes = sum_held_bytes(tree);
    return describe_commitment(self);
}

static const char *check_restart(void *context)
{
    struct supervisor *self = context;
    struct shared_attempt *shared = self->keeper.shared;
    enum attempt_state effect = find_lasting_effect(self, NULL);
    if (effect != ATTEMPT_OPEN && !attempt_is_committed(shared))
        shared->state = effect;
    return describe_commitment(self);
}

static void discard(void *context, bool with_messages)
{
    struct supervisor *self = context;
    keeper_discard(&self->keeper);
    if (with_messages)
        keeper_forget(&self->keeper);
}

/* The slot is free by now, so a reader that is slow holds up nobody else, and a signal may end us.
 */
static _Noreturn void exit_as_job(struct supervisor *self, const struct job_result *result)
{
    struct shared_attempt *shared = self->keeper.shared;
    int wait_status = result->wait_status;
    cancel_restore_signals();
    signal(SIGPIPE, SIG_IGN); /* the job wrote its messages while someone was there to read them */
    if (shared)
        output_replay(shared);
    if (shared && shared->stdout_error && wait_status == 0) {
        message("%s: cannot write to stdout: %s", self->job.file, strerror(shared->stdout_error));
        wait_status = W_EXITCODE(EXIT_FAILURE, 0);
    }
    if (result->diagnosis)
        message("%s", result->diagnosis);
    exit_like(wait_status);
}

static void supervise(struct supervisor *self, const struct settings *settings)
{
    const struct backend backend = {self,  get_cancel_signal, start,   wait_for_end, update,
                                    evict, check_restart,     discard, suspend};
    input_copy_open(&self->input, self->job.handling == HANDLING_RESTART,
                    self->job.has_source_on_stdin);
    self->keeper.saved_input = self->input.saved;
    cancel_begin_watching(self->job.is_task);
    struct job_result result = lifecycle_run(&self->job, settings, &backend);
    if (result.has_run) {
        input_copy_close(&self->input, true);
        exit_as_job(self, &result);
    }
    keeper_forget(&self->keeper);
    cancel_restore_signals();
    if (cancel_signal())
        exit_like(cancel_signal());
    input_copy_close(&self->input, false);
}

void supervisor_classify(struct job *job, const struct compiler_call *call,
                         const struct settings *settings)
{
    job_classify(job, call);
    if (settings->idempotent)
        task_declare_idempotent(job, call);
    const char *obstacle = job->handling == HANDLING_RESTART ? output_find_obstacle() : NULL;
    if (obstacle)
        job_restrict(job, HANDLING_ADMIT, obstacle);
    if (job->handling != HANDLING_PASS && !process_table_is_ours())
        job_restrict(job, HANDLING_PASS, "/proc is missing or belongs to another PID namespace");
}

void supervisor_run(const struct compiler_call *call, const struct settings *settings)
{
    struct supervisor self = {.jobserver = {.read_fd = -1, .write_fd = -1}};
    supervisor_classify(&self.job, call, settings);
    if (self.job.handling == HANDLING_PASS) {
        lifecycle_log_pass(&self.job, call);
    } else {
        self.has_jobserver =
            self.job.may_take_tokens && jobserver_find(call->environment, &self.jobserver);
        self.keeper = (struct keeper){.call = call, .job = &self.job};
        supervise(&self, settings);
    }
    free(self.jobserver.fifo);
    job_free(&self.job);
}
