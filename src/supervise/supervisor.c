#include "supervise/supervisor.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/exec.h"
#include "base/message.h"
#include "base/number.h"
#include "supervise/attempt.h"
#include "supervise/diagnosis.h"
#include "supervise/signals.h"

#include <errno.h>
#include <sys/prctl.h>

struct supervisor {
    const struct settings *settings;
    struct job job;
    struct tenant tenant;
    struct interruption interruption;
    struct recovery recovery;
    struct spool spool;
    struct scraps scraps;
    struct keeper_task task;
    struct keeper_report report;
};

static enum remedy choose_remedy(struct supervisor *self, enum mishap mishap)
{
    int start_error = self->report.start_error;
    if (start_error && (start_error != EAGAIN || !self->recovery.restartable))
        return REMEDY_JUST_EXEC; /* which either works, or reports the error in the usual way */
    return recovery_choose(&self->recovery, mishap, seat_others_run(&self->tenant.seat));
}

/* nvcc takes the last --threads, and this variable comes after the command line. */
static void force_one_nvcc_thread(void)
{
    const char *earlier = environment_get(environ, "NVCC_APPEND_FLAGS");
    AUTO_FREE char *flags =
        text_format("%s%s--threads=1", earlier ? earlier : "", earlier ? " " : "");
    setenv("NVCC_APPEND_FLAGS", flags, 1);
}

static void prepare_retry(struct supervisor *self, enum mishap mishap, enum remedy remedy)
{
    static const char *const REASONS[] = {
        [MISHAP_EVICTED] = "evicted",
        [MISHAP_KERNEL_KILL] = "kernel-kill",
        [MISHAP_NO_PIDS] = "pids",
    };
    const char *reason = remedy == REMEDY_RETRY_ONE_THREAD ? "nvcc-threads" : REASONS[mishap];
    if (remedy == REMEDY_RETRY_ONE_THREAD)
        force_one_nvcc_thread();
    if (self->recovery.must_run_alone)
        self->tenant.seat.entry.job.flags |= JOB_ALONE;
    tenant_restart(&self->tenant, reason);
    if (self->settings->verbose && !self->settings->quiet)
        message("%s: restarting (%s) after it reached %s", self->job.file, reason,
                SIZE_TEXT(curve_peak_bytes(&self->tenant.attempt.curve)));
}

/* Returns the remedy that ends the job. The spool of the last attempt is left open. */
static enum remedy run_to_end(struct supervisor *self)
{
    const struct attempt_input input = {&self->tenant, &self->task, &self->recovery,
                                        &self->interruption};
    while (tenant_await_turn(&self->tenant, interruption_check, &self->interruption) &&
           !signals_caught()) {
        spool_open(&self->spool, self->recovery.restartable);
        scraps_prepare(&self->scraps, &self->job.outputs);
        enum mishap mishap = attempt_run(&input, &self->report);
        enum remedy remedy = choose_remedy(self, mishap);
        bool cut_short = mishap != MISHAP_NONE || self->interruption.signal;
        /* A signal to our process group can end the compiler before the keeper hears of it. */
        if (cut_short && self->report.wait_status != 0)
            scraps_remove_outputs(&self->scraps);
        if (cut_short && !self->report.has_daemons)
            scraps_remove_temp_dir(&self->scraps, true);
        scraps_free(&self->scraps);
        if (remedy != REMEDY_RETRY && remedy != REMEDY_RETRY_ONE_THREAD)
            return remedy;
        spool_close(&self->spool, false);
        prepare_retry(self, mishap, remedy);
    }
    interruption_check(&self->interruption);
    spool_open(&self->spool, false);
    self->report = (struct keeper_report){.was_killed = true};
    return REMEDY_ACCEPT;
}

static _Noreturn void finish(struct supervisor *self, enum remedy remedy)
{
    struct tenant *tenant = &self->tenant;
    int wait_status = self->report.was_killed && self->interruption.signal
                          ? self->interruption.signal
                          : self->report.wait_status;
    struct journal_ending ending = {.outcome = "ok",
                                    .status = (uint64_t)exit_status_of(wait_status)};
    if (wait_status != 0)
        ending.outcome = self->interruption.signal ? "interrupted" : "failed";
    if (remedy == REMEDY_EXPLAIN) {
        machine_refresh(&tenant->machine);
        ending.outcome = "out-of-memory";
        ending.diagnosis = diagnosis_write(&self->job, curve_peak_bytes(&tenant->attempt.curve),
                                           &tenant->machine, self->recovery.must_run_alone);
    }
    tenant_leave(tenant, &ending, wait_status == 0);
    /* With the seat free, a reader that is slow holds up nobody else, and a signal may end us. */
    signals_restore();
    spool_close(&self->spool, true);
    if (ending.diagnosis)
        message("%s", ending.diagnosis);
    exit_like(wait_status);
}

static void supervise(struct supervisor *self)
{
    if (!tenant_enter(&self->tenant, &self->job, self->settings, interruption_check,
                      &self->interruption))
        return;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    enum remedy remedy = run_to_end(self);
    if (remedy != REMEDY_JUST_EXEC)
        finish(self, remedy);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    spool_close(&self->spool, false);
    tenant_leave(&self->tenant, &(struct journal_ending){"unguarded", UNKNOWN, NULL}, false);
}

void supervisor_run(const struct compiler_call *call, const struct settings *settings)
{
    struct supervisor self = {.settings = settings};
    job_classify(&self.job, call);
    if (self.job.handling != HANDLING_PASS && process_table_is_ours()) {
        self.interruption.lineage = lineage_find();
        self.recovery.restartable = self.job.handling == HANDLING_RESTART;
        self.recovery.has_nvcc_threads = self.job.has_nvcc_threads;
        self.task = (struct keeper_task){call->path, call->argv, &self.spool, &self.scraps,
                                         self.recovery.restartable};
        signals_take();
        supervise(&self);
        signals_restore();
        if (self.interruption.signal || signals_caught())
            exit_like(self.interruption.signal ? self.interruption.signal : signals_caught());
    }
    job_free(&self.job);
}
