/* A job's place in the gate: its slot in the ledger, its history and its lines in the journal.
 * While the job runs, nothing here waits for a disk, since that would delay its eviction. */
#pragma once

#include "ledger/neighbours.h"
#include "policy/lone_job.h"
#include "store/journal.h"
#include "supervise/backend.h"
#include "supervise/sampler.h"
#include "supervise/spill.h"
#include "tools/job.h"

/* What one job has found out about memory outside the ledger. See struct lone_view. */
struct outside_memory {
    uint64_t seen_bytes; /* at the last gated_job_measure_outside */
    uint64_t fixed_bytes;
    uint64_t idle_bytes;
    uint32_t wait_count;
    uint64_t waited_ms;
};

struct gated_job {
    const struct job *job;
    const struct backend *backend;
    struct machine machine;
    char *state_dir;
    char *resolved_path; /* of the compiler, if --compiler may have matched it by that */
    struct registration registration;
    struct neighbour_lock neighbour_lock;
    struct journal journal;
    struct sampler sampler;
    struct spill spill;
    struct journal_attempt attempt; /* the last one that ended */
    uint64_t journalled_peak_bytes;
    pid_t journal_writer; /* a child that is writing a line for us, or 0 */
    bool has_waited_long;
    bool has_outgrown; /* its record */
    uint32_t kernel_kill_count;
    struct outside_memory outside;
};

/* Takes a slot, waiting for one if the ledger is full. Returns 0, or a negative errno if the gate
 * cannot be had or the wait was cancelled. The struct must not move afterwards. */
int gated_job_enter(struct gated_job *gated, const struct job *job, const struct settings *settings,
                    const struct backend *backend);

bool gated_job_is_cancelled(const struct gated_job *gated);

/* Queues, and returns true once admitted, or false once cancelled. */
bool gated_job_await_turn(struct gated_job *gated);

/* Tells the user, once, where to look if a wait is long. */
void gated_job_note_wait(struct gated_job *gated, uint64_t waited_ms);

/* Reads the machine again, for the policy of a job that runs alone. */
struct lone_view gated_job_lone_view(struct gated_job *gated);

/* Brings fixed_bytes up to date, in the view too. It reads a dozen files, so it is left until the
 * job is about to wait. */
void gated_job_measure_outside(struct gated_job *gated, struct lone_view *view);

/* What files in memory hold under the tightest limit. */
uint64_t gated_job_tmpfs_bytes(const struct gated_job *gated);

/* Whether history says that the job, which has been admitted, had better be spilled at once. */
bool gated_job_is_known_to_spill(struct gated_job *gated);

bool gated_job_is_spilled(const struct gated_job *gated);

void gated_job_begin_attempt(struct gated_job *gated, pid_t root);

/* Samples the job and publishes it. Afterwards its state is JOB_DYING if it is to be evicted. */
void gated_job_sample(struct gated_job *gated);

/* Tells the journal if the job has grown markedly. */
void gated_job_journal_growth(struct gated_job *gated);

void gated_job_end_attempt(struct gated_job *gated, const struct attempt_end *end);

/* Notes that the last attempt was cut short, so that the next is admitted with what it showed. */
void gated_job_restart(struct gated_job *gated, const char *reason, bool will_wait);

/* Frees the slot. With learn, the last attempt's curve goes into history. */
void gated_job_leave(struct gated_job *gated, const struct journal_ending *ending, bool learn);
