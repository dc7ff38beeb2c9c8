#include "supervise/lifecycle.h"

#include "base/cleanup.h"
#include "base/exec.h"
#include "base/log.h"
#include "base/message.h"
#include "base/number.h"
#include "base/secrets.h"
#include "supervise/attempt.h"
#include "supervise/diagnosis.h"
#include "supervise/outside.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

struct lifecycle {
    const struct settings *settings;
    struct gated_job gated;
    struct retries retries;
    struct attempt_end end;
};

static const struct {
    const char *name; /* in the journal */
    const char *cause;
} RESTARTS[] = {
    [MISHAP_EVICTED] = {JOURNAL_REASON_EVICTED, "memory was running out"},
    [MISHAP_OUTGREW] = {JOURNAL_REASON_LEANER, "it was outgrowing the limit by itself"},
    [MISHAP_MADE_WAY] = {JOURNAL_REASON_OTHER_MEMORY, "other programs left it no memory"},
    [MISHAP_KERNEL_KILL] = {JOURNAL_REASON_KERNEL_KILL, "the kernel killed it"},
    [MISHAP_LOW_MEMORY] = {JOURNAL_REASON_LOW_MEMORY, "it failed for want of memory"},
    [MISHAP_UNEXPLAINED] = {JOURNAL_REASON_LOW_MEMORY, "it failed while memory was short"},
    [MISHAP_NO_SPACE] = {JOURNAL_REASON_NO_SPACE, "a file system was full"},
    [MISHAP_NO_PIDS] = {JOURNAL_REASON_PIDS, "a fork was refused"},
    [MISHAP_TOO_LARGE] = {JOURNAL_REASON_SPILL, "it does not fit even alone"},
    [MISHAP_SPILL_FAILED] = {JOURNAL_REASON_SPILL_FAILED, "spilling it was given up"},
    [MISHAP_FAILED_SPILLED] = {JOURNAL_REASON_SPILL_FAILED, "it failed while it was spilled"},
};

/* At once, since the next attempt may be killed together with us. */
static void report_unspilled(const struct lifecycle *self)
{
    const char *file = self->gated.job->file, *obstacle = self->gated.spill.obstacle;
    log_line("%s: cannot be spilled, because %s", file, obstacle);
    if (!self->settings->quiet)
        message("%s may not fit in %s, and cannot be spilled to disk, because %s", file,
                SIZE_TEXT(self->gated.journal.limit_bytes), obstacle);
}

/* Settles whether the attempt that is about to start is spilled. */
static void prepare_spill(struct lifecycle *self)
{
    struct gated_job *gated = &self->gated;
    uint32_t *flags = &gated->registration.entry.job.flags;
    *flags &= ~(uint32_t)JOB_SPILLED;
    if (self->retries.spill == SPILL_BEFORE_KILL && gated_job_is_known_to_spill(gated)) {
        log_line("%s: did not fit the last time either", gated->job->file);
        outcome_begin_spilling(&self->retries);
        *flags |= JOB_ALONE;
    }
    if (self->retries.spill != SPILL_NOW)
        return;
    struct lone_view view = gated_job_lone_view(gated);
    if (!spill_begin(&gated->spill, gated->state_dir, gated->journal.limit_bytes,
                     lone_job_room_bytes(&view))) {
        self->retries.spill = SPILL_NEVER;
        report_unspilled(self);
        return;
    }
    *flags |= JOB_SPILLED;
    registration_count_spill(&gated->registration);
    log_line("%s: is spilled to %s, where it may take %s", gated->job->file, gated->spill.dir.path,
             SIZE_TEXT(gated->spill.control->max_disk_bytes));
}

static void prepare_retry(struct lifecycle *self, enum mishap mishap, enum remedy remedy)
{
    struct gated_job *gated = &self->gated;
    const struct job *job = gated->job;
    const char *reason = RESTARTS[mishap].name;
    if (remedy == REMEDY_RETRY_LEANER)
        reason = job->leaner[self->retries.leaner_count - 1].limits_nvcc
                     ? JOURNAL_REASON_NVCC_THREADS
                     : JOURNAL_REASON_LEANER;
    if (self->retries.must_run_alone)
        gated->registration.entry.job.flags |= JOB_ALONE;
    uint64_t peak_bytes = curve_peak_bytes(&gated->attempt.curve);
    gated_job_restart(gated, reason, remedy == REMEDY_WAIT_AND_RETRY);
    log_line("%s: will run again%s%s, because %s; it had reached %s", job->file,
             self->retries.must_run_alone ? " alone" : "",
             remedy == REMEDY_RETRY_LEANER ? " with fewer workers" : "", RESTARTS[mishap].cause,
             SIZE_TEXT(peak_bytes));
    if (self->settings->verbose && !self->settings->quiet)
        message("%s: restarting at %s, because %s", job->file, SIZE_TEXT(peak_bytes),
                RESTARTS[mishap].cause);
    if (mishap == MISHAP_SPILL_FAILED)
        report_unspilled(self);
    if (remedy == REMEDY_WAIT_AND_RETRY)
        outside_await(gated, mishap == MISHAP_MADE_WAY && self->retries.spill == SPILL_BEFORE_KILL);
}

/* Returns true once the job may start, or false once it is cancelled. */
static bool await_start(struct lifecycle *self)
{
    struct gated_job *gated = &self->gated;
    struct registration *registration = &gated->registration;
    while (gated_job_await_turn(gated) && !gated_job_is_cancelled(gated)) {
        /* These writes come before the start, so that a slow disk cannot delay an eviction. */
        log_line("%s: starts after a wait of %" PRIu64 " ms", gated->job->file,
                 gated->journal.wait_ms);
        journal_start(&gated->journal);
        prepare_spill(self);
        if (!registration_is_evicted(registration))
            return true;
        registration_queue(registration);
    }
    return false;
}

/* Returns the remedy that ends the job. */
static enum remedy run_attempts(struct lifecycle *self)
{
    const struct backend *backend = self->gated.backend;
    while (await_start(self)) {
        struct attempt_outcome outcome = attempt_run(&self->gated, &self->retries, &self->end);
        int start_error = self->end.start_error;
        if (start_error && (start_error != EAGAIN || !outcome.can_restart))
            return REMEDY_JUST_EXEC; /* which either works, or reports the error in the usual way */
        enum remedy remedy = outcome_choose_remedy(&self->retries, &outcome);
        bool is_last = remedy == REMEDY_ACCEPT || remedy == REMEDY_EXPLAIN;
        if (backend->discard && remedy != REMEDY_ACCEPT)
            backend->discard(backend->self, !is_last);
        if (is_last || remedy == REMEDY_JUST_EXEC)
            return remedy;
        prepare_retry(self, outcome.mishap, remedy);
    }
    self->end = (struct attempt_end){.wait_status = backend->cancel_signal(backend->self)};
    return REMEDY_ACCEPT;
}

static const char *name_outcome(const struct lifecycle *self, enum remedy remedy)
{
    int status = self->end.wait_status;
    if (remedy == REMEDY_JUST_EXEC)
        return JOURNAL_OUTCOME_UNGUARDED;
    if (remedy == REMEDY_EXPLAIN)
        return JOURNAL_OUTCOME_OUT_OF_MEMORY;
    if (status == 0)
        return JOURNAL_OUTCOME_OK;
    int number = status > 0 && WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (gated_job_is_cancelled(&self->gated) || number == SIGHUP || number == SIGINT ||
        number == SIGQUIT || number == SIGTERM)
        return JOURNAL_OUTCOME_INTERRUPTED;
    return status < 0 ? JOURNAL_OUTCOME_UNKNOWN : JOURNAL_OUTCOME_FAILED;
}

static struct job_result finish(struct lifecycle *self, enum remedy remedy)
{
    struct gated_job *gated = &self->gated;
    struct job_result result = {remedy != REMEDY_JUST_EXEC, self->end.wait_status, NULL};
    AUTO_FREE char *advice = NULL;
    if (remedy == REMEDY_EXPLAIN) {
        advice = diagnosis_advise_unfit(gated, self->retries.must_run_alone);
        result.diagnosis = diagnosis_write(gated, self->retries.must_run_alone, advice);
    } else if (result.wait_status > 0) {
        advice = diagnosis_advise_failed(gated, result.wait_status);
    }
    bool is_spilled = gated_job_is_spilled(gated);
    bool has_status = result.has_run && result.wait_status >= 0;
    struct journal_ending ending = {
        .outcome = name_outcome(self, remedy),
        .status = has_status ? (uint64_t)exit_status_of(result.wait_status) : UNKNOWN,
        .diagnosis = result.diagnosis,
        .advice = advice,
        .kernel_kill_count = gated->kernel_kill_count,
        .spill_bytes = is_spilled ? spill_peak_disk_bytes(&gated->spill) : 0,
    };
    if (ending.spill_bytes && remedy == REMEDY_ACCEPT && !self->settings->quiet &&
        !gated_job_is_cancelled(gated))
        result.diagnosis = diagnosis_write_spilled(gated);
    /* A test that fails has still shown its size. A compile that fails has stopped early. */
    bool task_has_run = gated->job->is_task && has_status && !gated_job_is_cancelled(gated);
    gated_job_leave(gated, &ending, task_has_run || (has_status && result.wait_status == 0));
    if (result.has_run)
        log_line("%s: ends as '%s', having reached %s", gated->job->file, ending.outcome,
                 SIZE_TEXT(curve_peak_bytes(&gated->attempt.curve)));
    else
        log_failure("start a supervised process for", gated->job->file,
                    self->end.start_error ? self->end.start_error : EAGAIN);
    return result;
}

struct job_result lifecycle_run(const struct job *job, const struct settings *settings,
                                const struct backend *backend)
{
    log_line("%s: %s %s, because %s", job->file, job->compiler,
             job->handling == HANDLING_RESTART ? "is restartable" : "cannot be restarted",
             job->reason);
    struct lifecycle self = {.settings = settings, .retries = {.leaner_total = job->leaner_count}};
    int error = gated_job_enter(&self.gated, job, settings, backend);
    if (!error) {
        self.retries.spill = self.gated.spill.obstacle ? SPILL_NEVER : SPILL_BEFORE_KILL;
        return finish(&self, run_attempts(&self));
    }
    log_line("%s: runs unguarded, because it has no slot in a ledger: %s (errno %d)", job->file,
             strerror(-error), -error);
    return (struct job_result){.has_run = false};
}

void lifecycle_log_pass(const struct job *job, const struct compiler_call *call)
{
    AUTO_FREE char *line = secrets_shell_line(call->argv, call->environment);
    log_line("%s: is passed through, because %s", line, job->reason);
}
