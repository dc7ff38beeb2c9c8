#include "gate/supervisor.h"

#include "base/cleanup.h"
#include "base/exec.h"
#include "base/message.h"
#include "base/number.h"
#include "gate/diagnosis.h"
#include "gate/keeper.h"
#include "gate/lineage.h"
#include "gate/recovery.h"
#include "gate/signals.h"
#include "gate/tenant.h"
#include "plan/environment.h"
#include "probe/pids.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct supervisor {
    const struct settings *settings;
    struct job job;
    struct tenant tenant;
    struct lineage lineage;
    struct recovery recovery;
    struct spool spool;
    struct scraps scraps;
    struct keeper_task task;
    struct keeper_report report;
    int ending_signal;
};

/* The kernel's counters tell a kill from a compile error; exit statuses do not. After one, nvcc
 * exits 137 or 255, g++ 1, and clang 254 or by a signal. */
struct counters {
    uint64_t oom_kills;
    uint64_t fork_refusals;
};

static struct counters read_counters(const struct machine *machine)
{
    bool has_pids_limit = machine->free_pids != UNKNOWN;
    return (struct counters){
        memory_oom_kills(&machine->kernel, &machine->cgroups.memory),
        has_pids_limit ? pids_refusals(&machine->kernel, &machine->cgroups.pids) : 0,
    };
}

static bool is_interrupted(void *context)
{
    struct supervisor *self = context;
    if (!self->ending_signal)
        self->ending_signal = signals_caught();
    if (!self->ending_signal && lineage_is_broken(&self->lineage))
        self->ending_signal = SIGHUP;
    return self->ending_signal != 0;
}

/* Where one kill takes the whole container, a threaded nvcc cannot wait for one to be rescued. */
static bool needs_early_rescue(struct supervisor *self)
{
    const struct machine *machine = &self->tenant.machine;
    const struct seat *seat = &self->tenant.seat;
    return self->recovery.has_nvcc_threads && self->recovery.restartable &&
           memory_tightest(&machine->memory)->headroom_bytes < seat->entry.job.reserve_bytes &&
           !seat_others_run(seat) &&
           memory_kills_whole_group(&machine->kernel, &machine->cgroups.memory);
}

/* The keeper must wake and search /proc before it can kill, which took 250 ms on a crowded machine.
 * The processes that were sampled a moment ago need not wait for that. Parents come first. */
static void kill_sampled(const struct tree *tree)
{
    for (size_t i = 0; i < tree->member_count; i++)
        if (tree->members[i].process.pid != tree->root)
            kill(tree->members[i].process.pid, SIGKILL);
}

/* Returns whether the attempt was ended for an early rescue. */
static bool watch(struct supervisor *self, struct keeper *keeper)
{
    bool ordered = false, rescued = false, evicted = false;
    for (tenant_rest(&self->tenant); !keeper_poll(keeper, &self->task, &self->report);
         tenant_rest(&self->tenant)) {
        tenant_watch(&self->tenant);
        if (ordered)
            continue;
        rescued = needs_early_rescue(self);
        ordered = is_interrupted(self) || rescued || self->tenant.seat.state == JOB_DYING;
        if (ordered)
            keeper_signal(keeper, self->ending_signal ? self->ending_signal : SIGKILL);
        evicted = ordered && !self->ending_signal;
        if (evicted)
            kill_sampled(&self->tenant.tracker.tree);
    }
    /* The keeper may have seen the job die before it read the order. */
    self->report.was_killed |= evicted && self->report.wait_status != 0;
    return rescued;
}

static enum mishap run_attempt(struct supervisor *self)
{
    struct counters before = read_counters(&self->tenant.machine);
    struct keeper keeper;
    if (!keeper_start(&keeper, &self->task)) {
        self->report = (struct keeper_report){.start_error = errno};
        return MISHAP_NO_PIDS;
    }
    tenant_begin_attempt(&self->tenant, keeper.pid, true);
    bool rescued = watch(self, &keeper);
    tenant_end_attempt(&self->tenant, self->report.max_rss_bytes);
    if (self->report.start_error)
        return MISHAP_NO_PIDS;
    if (self->report.wait_status == 0 || is_interrupted(self))
        return MISHAP_NONE;
    if (self->report.was_killed)
        return rescued ? MISHAP_KERNEL_KILL : MISHAP_EVICTED;
    struct counters after = read_counters(&self->tenant.machine);
    if (after.oom_kills != before.oom_kills) {
        tenant_count_kernel_kill(&self->tenant);
        return MISHAP_KERNEL_KILL;
    }
    return after.fork_refusals != before.fork_refusals ? MISHAP_NO_PIDS : MISHAP_NONE;
}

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
    while (tenant_await_turn(&self->tenant, is_interrupted, self) && !signals_caught()) {
        spool_open(&self->spool, self->recovery.restartable);
        scraps_prepare(&self->scraps, &self->job.outputs);
        enum mishap mishap = run_attempt(self);
        enum remedy remedy = choose_remedy(self, mishap);
        /* A signal to our process group can end the compiler before the keeper hears of it. */
        if ((mishap != MISHAP_NONE || self->ending_signal) && self->report.wait_status != 0)
            scraps_remove_outputs(&self->scraps);
        if ((mishap != MISHAP_NONE || self->ending_signal) && !self->report.has_daemons)
            scraps_remove_temp_dir(&self->scraps, true);
        scraps_free(&self->scraps);
        if (remedy != REMEDY_RETRY && remedy != REMEDY_RETRY_ONE_THREAD)
            return remedy;
        spool_close(&self->spool, false);
        prepare_retry(self, mishap, remedy);
    }
    is_interrupted(self);
    spool_open(&self->spool, false);
    self->report = (struct keeper_report){.was_killed = true};
    return REMEDY_ACCEPT;
}

static _Noreturn void finish(struct supervisor *self, enum remedy remedy)
{
    struct tenant *tenant = &self->tenant;
    int wait_status = self->report.was_killed && self->ending_signal ? self->ending_signal
                                                                     : self->report.wait_status;
    struct journal_ending ending = {.outcome = "ok",
                                    .status = (uint64_t)exit_status_of(wait_status)};
    if (wait_status != 0)
        ending.outcome = self->ending_signal ? "interrupted" : "failed";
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
    if (!tenant_enter(&self->tenant, &self->job, self->settings, is_interrupted, self))
        return;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    enum remedy remedy = run_to_end(self);
    if (remedy != REMEDY_JUST_EXEC)
        finish(self, remedy);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    spool_close(&self->spool, false);
    tenant_leave(&self->tenant, &(struct journal_ending){"unguarded", UNKNOWN, NULL}, false);
}

void supervisor_run(const char *path, char **argv, enum program_kind kind,
                    const struct settings *settings)
{
    struct supervisor self = {.settings = settings};
    job_classify(&self.job, path, argv, kind, environ);
    if (self.job.handling != HANDLING_PASS && process_table_is_ours()) {
        self.task = (struct keeper_task){path, argv, &self.spool, &self.scraps};
        self.lineage = lineage_find();
        self.recovery.restartable = self.job.handling == HANDLING_RESTART;
        self.recovery.has_nvcc_threads = self.job.has_nvcc_threads;
        signals_take();
        supervise(&self);
        signals_restore();
        if (self.ending_signal || signals_caught())
            exit_like(self.ending_signal ? self.ending_signal : signals_caught());
    }
    job_free(&self.job);
}
