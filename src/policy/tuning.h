/* Every number that steers the policy, with its reason. docs/scheduling.md says how to judge a
 * change to one in the simulator. */
#pragma once

#include "base/size.h"

/* The guess for a job of which nothing is known (the prior). */

/* As shares of --job-memory. At its default they are 4 GiB, which a template-heavy CUDA kernel
 * needs; 768 MiB, which most C++ files stay under; and 192 MiB for C. */
#define HEAVY_PRIOR_SHARE 0.667F
#define USUAL_PRIOR_SHARE 0.125F
#define LIGHT_PRIOR_SHARE 0.03125F

/* Generated and amalgamated sources of many megabytes cost in proportion to their size. The prior
 * is at least this many times the source, up to --job-memory. */
#define PRIOR_PER_SOURCE_BYTE 64.0F

/* --job-memory may be far above the limit. The prior is cut to this share of the limit, so that
 * three jobs can be tried at once even then. Eviction can undo that. */
#define PRIOR_LIMIT_SHARE 0.24F

/* However small its siblings were, a job with no history counts as at least this share of
 * --job-memory (64 MiB), or of a limit that is very small. Otherwise a run of tiny files would let
 * any number of heavy ones start at once. */
#define LEAST_PRIOR_SHARE 0.0104F
#define LEAST_PRIOR_LIMIT_SHARE 0.125F

/* Forecasts. */

/* What an example weighs before it is compared with the job. A finished sibling weighs 1. The job's
 * own last run is nearly always right, and the prior should count only when nothing else fits. */
#define RECORD_WEIGHT 200.0F
#define STRETCHED_RECORD_WEIGHT 2.0F
#define PRIOR_WEIGHT 0.01F

/* An example that differs by this share from what the job has shown keeps a quarter of its weight.
 * Siblings made from one template differ by about this much. */
#define TOLERANCE 0.08F

/* In that comparison the latest part of the curve counts this many times, because it shows which
 * stage of the compiler has begun. */
#define LATEST_WEIGHT 3.0F

/* A sibling whose source differs in size by this share keeps half of its weight. Files that one
 * template generates are alike in both size and cost. Since size is otherwise a poor guide, no
 * difference takes away all of the weight. */
#define SIZE_TOLERANCE 0.15F

/* Where a family's jobs have taken time in proportion to their sources, a sibling's run is
 * stretched by the ratio of the sizes, up to this factor. */
#define MAX_SIZE_STRETCH 1.45F

/* In the guess at a job's length, which decides the order, the longest run known weighs this much
 * beside the siblings. So a file that is unlike them all is tried early. */
#define UNLIKE_LENGTH_WEIGHT 0.05F

/* Beyond the end of an unfinished example, a job is assumed to grow by this factor. If it has
 * shrunk between stages, it is assumed to return to the prior or, if its peak was above the prior,
 * to this share of that peak. */
#define UNSEEN_GROWTH 1.15F
#define UNSEEN_PEAK_SHARE 0.125F

/* The chance that it is still running has halved once it has run on for this many times its
 * known length. */
#define UNSEEN_LIFE 1.5F

/* A record is outgrown by a job of this many times its peak that holds this part of the limit. */
#define OUTGROWN_FACTOR 2
#define OUTGROWN_LIMIT_DIVISOR 50

/* Each restart adds this share to a job's forecast, so that it does not fail the same way twice. */
#define RESTART_MARGIN 0.07F

/* Added for a job that cannot be restarted, since eviction cannot correct its forecast. */
#define UNRESTARTABLE_MARGIN 0.25F

/* At moments when a job holds less than this share of the budget, it need not fit: it is not what
 * would cause the shortage. */
#define NEGLIGIBLE_SHARE 0.001F

/* The same goes for this larger share, while the job holds under this part of its own peak. Without
 * that condition, any number of small jobs could start at once. */
#define MINOR_SHARE 0.02F
#define MINOR_PEAK_SHARE 0.25F

/* Admission. */

/* Forecasts must leave this many standard deviations of the budget unused. */
#define DEVIATIONS 0.8F

/* They must also leave this much of eviction's margin, or a job that was just admitted would often
 * be the next victim. */
#define ADMISSION_MARGIN_PERCENT 120

/* Memory is ample while all jobs could exceed their forecast peaks by this factor at once. No job
 * then waits for another. */
#define AMPLE_FACTOR 1.25F

/* Memory is tight unless they could do so by this larger factor. While it is not tight, every job
 * starts at once and no curve is computed. In between, starts are paced only while jobs are still
 * arriving, since a build tool needs a moment to show how many it has. */
#define SPARE_FACTOR 4.0F
#define ARRIVAL_MS 25

/* A waiter that does not fit is promised room. Every this many moments are tried for it. */
#define PROMISE_STEP 4

/* The CPUs count as busy when less than this much of one is free. */
#define IDLE_CPU 0.25F

/* At most this many waiters of a tight budget are forecast in one decision, to bound its cost. */
#define MAX_CANDIDATES 64

/* A job that has been restarted this often waits until it is the oldest, which is not evicted. This
 * bounds repeated work. */
#define MAX_RESTARTS 4

/* Once this many later jobs have come and gone, no more may pass a waiter, so none starves. */
#define MAX_PASSES 128

/* The process ids that a job needs: its keeper, the driver and the stages. nvcc adds a shell and
 * the host compiler's processes. */
#define JOB_PIDS 4
#define HEAVY_JOB_PIDS 8

/* Waiters are considered again after the longest known job's length over the divisor, within these
 * bounds. Room can appear without any event, when a running job shrinks. */
#define ADMISSION_INTERVAL_DIVISOR 128
#define MIN_ADMISSION_MS 10
#define MAX_ADMISSION_MS 250

/* Pacing. */

/* A curve that is less uneven than this counts as flat, and needs no gap. */
#define FLAT_UNEVENNESS 0.4F

/* A job may start this many of its own gaps early, so that a late start is made up for. */
#define EARLY_GAPS 0.1F

/* A job that would have to wait more than this many of its own gaps is small beside the last one to
 * start, and does not wait. */
#define EXEMPT_GAPS 1.6F

/* Before any sibling has finished, jobs start together until their priors fill this share of the
 * budget. */
#define FIRST_WAVE_SHARE 0.45F

/* Each further job waits until the last to start holds a part of the prior: the least part, plus
 * the factor times the prior's share of the budget. Jobs that grow steadily then start at even
 * gaps, whatever their speed. */
#define LEAST_LEAD_SHARE 0.025F
#define LEAD_FACTOR 1.45F

/* It waits only while that sibling is growing: by this factor in the second half of its run so far.
 * A run shorter than LEAST_GROWTH_MS has too few samples to tell. */
#define GROWING_FACTOR 1.15F
#define LEAST_GROWTH_MS 200

/* Jobs that make no progress. */

/* A job that has used no CPU for this long counts as dormant. It may be waiting for a job in the
 * queue, so the queue must not wait for it. */
#define IDLE_MS 3000

/* So does a task whose peak has not risen for that long. One that is large and computes is given
 * longer, since it is more likely a long test than a helper. Below this use of a CPU it only polls.
 */
#define HEAVY_HELPER_MS 10000
#define POLLING_CPU_PERMILLE 100

/* A job that was evicted beside dormant ones tries again after this, doubled for each restart. */
#define PATIENCE_MS 1000

/* After this many restarts it stays, and an idle job is evicted in its place. */
#define MAX_YIELDS 4

/* Eviction. */

/* On an idle machine, the time from one reading of the headroom to the next, and on to the death
 * of a victim. */
#define REACTION_MS 20

/* Growth is averaged over about this long, plus the lag, to catch a sudden burst. */
#define GROWTH_WINDOW_MS 10

/* Growth is also averaged over this much longer time, and the headroom must last SUSTAINED_MS at
 * that rate. A busy machine can keep every supervisor from running for nearly that long without
 * warning, and 5% of a small limit would be gone by then. */
#define SUSTAINED_WINDOW_MS 200
#define SUSTAINED_MS 100

/* Four processes take part in an eviction, and each may have to wait for a CPU: the one that
 * decides, the victim's supervisor, its keeper and the victim. */
#define WAKEUPS_TO_EVICT 4

/* The lag is how late decisions have recently been, and it fades over LAG_MEMORY_MS. A delay
 * longer than MAX_LAG_MS means that the build was suspended, not that the machine is busy. */
#define MAX_LAG_MS 250
#define LAG_MEMORY_MS 2000

/* How fast a killed job returns its memory: a compiler that held 4 GiB took half a second. */
#define EXIT_BYTES_PER_MS (8 * MIB)

/* A victim that is overdue is assumed to need this many times as long again. */
#define LATE_EXIT_FACTOR 4

/* Suspension. */

/* Below this speed a job counts as sharing a CPU. Its supervisor then waits for its turn too, while
 * each job that is ahead of it has a turn or two of 4 ms, and can take this much. */
#define CROWDED_SPEED_PERMILLE 750
#define TURN_BYTES (8 * FAULT_BYTES_PER_MS)

/* Only a job whose peak has risen within this much of its progress is suspended. */
#define GROWING_MS 500

/* It waits for a job that computes without growing for at most this long: that may be a helper. */
#define MAX_SUSPENSION_MS 600000

/* Memory pressure. */

/* A limit is inferred when all of the cgroup's processes were stalled on memory for this share of
 * at least this long. Ordinary reclaim of page cache stays far below it. */
#define STALL_SHARE 0.2F
#define STALL_WINDOW_MS 200

/* The inferred limit is this share of what the jobs held then. */
#define INFERRED_LIMIT_SHARE 0.8F

/* The pressure may have had a passing cause. So the inferred limit doubles after each such period
 * without a stall, and is forgotten after this many periods. */
#define INFERRED_LIMIT_PERIOD_MS 30000
#define INFERRED_LIMIT_PERIODS 4

/* How often decisions are made. */

/* About the fastest that one CPU can fault memory in. Real compilers reach 1.3 MiB a ms. */
#define FAULT_BYTES_PER_MS (2 * MIB)

/* The interval at the limit, and with memory to spare. */
#define MIN_INTERVAL_MS 3
#define MAX_INTERVAL_MS 1000

/* For each CPU. At 150 us a sample, this keeps the supervisors to under a third of the CPUs. */
#define MAX_SAMPLES_PER_MS 2

/* A job that runs alone. */

/* A job that runs alone is looked at before six threads, each at the fastest growth measured in a
 * real compile, could use up the headroom. It is ended this long before they would. */
#define LONE_GROWTH_BYTES_PER_MS (8 * MIB)
#define LONE_MIN_LOOK_MS 2
#define LONE_REACTION_MS 30

/* It may yet fit, so it can first use all but this part of the reserve. */
#define LONE_RESERVE_DIVISOR 4

/* Under a small limit, any short burst would seem to lead past it. So a job is not spilled while
 * more than this part of the limit is free, unless a kill would take the whole container. */
#define LONE_BURST_LIMIT_DIVISOR 4

/* Under a lower limit a compiler's own code would not stay in memory. */
#define SPILL_MIN_LIMIT_BYTES (64 * MIB)
/* The disk that a spilled job may take, unless --spill says otherwise. */
#define SPILL_DISK_OVER_LIMIT 2
/* This part of its room is given out as ordinary memory, so that drivers and other small processes
 * need no file. It is small because what a compiler allocates first is what it uses least later,
 * and the room is better spent on the pages in use. A third made g++ take half as long again. */
#define SPILL_MEMORY_DIVISOR 32
#define SPILL_LOOK_MS 100
/* A spilled job is given up once it has paged for this long without doing that much work. A
 * minute was too short for nvcc on a heap of 6 GiB, where one pass over it can take as long. */
#define THRASHING_MAX_PAGING_MS 300000
#define THRASHING_MIN_WORK_MS 3000

/* Memory outside the gate is worth waiting for if it is at least this part of the limit, and more
 * than a build tool and its queue usually hold. */
#define OUTSIDE_LIMIT_DIVISOR 4
#define OUTSIDE_MIN_BYTES (64 * MIB)
#define OUTSIDE_WAIT_MS 30000
#define OUTSIDE_MAX_WAITS 8

/* A program that uses less of a CPU than this, as for a heartbeat, is not getting nearer its end.
 */
#define OUTSIDE_IDLE_CPU_PERMILLE 40

/* Memory that goes this soon after the job's own may be that of a guard that gave way too. The room
 * must then stay free for a random time of up to OUTSIDE_PAUSE_MS, or the length of the attempt,
 * and that much longer for each earlier wait. Two guards then collide about once in fifty times.
 * Otherwise a part of that time is enough. */
#define OUTSIDE_IN_STEP_MS 250
#define OUTSIDE_PAUSE_MS 4000
#define OUTSIDE_LATER_PAUSE_DIVISOR 8

/* Growth by this part of the job's own size shows that another has taken the room. */
#define OUTSIDE_GROWTH_DIVISOR 32

/* Jobs in other ledgers are sure to end while they use the CPU, so they are given much longer.
 * Meanwhile a job tries any room that it sees after this pause, which doubles with each try. */
#define NEIGHBOUR_WAIT_MS 3600000
#define NEIGHBOUR_PAUSE_MS 2000

/* They are waited for only while more than this part of the limit is held outside the job. */
#define NEIGHBOUR_LIMIT_DIVISOR 10

/* What one job may do. */

/* A job may start more workers while this many times its own size is free. */
#define TOKEN_ROOM_FACTOR 2

/* A job gives up being restartable for the build tool's head start only if all such jobs could
 * reach
 * --job-memory, or this many times what history says. The first needs only this part of that. */
#define ANNOUNCE_RECORD_FACTOR 2
#define ANNOUNCE_FIRST_DIVISOR 3

/* A job that never held this part of the limit is not what the kernel or earlyoom would choose. */
#define VICTIM_LIMIT_DIVISOR 20

/* earlyoom and systemd-oomd act at about a tenth free, and a sample may be a little old. */
#define SHORT_OF_MEMORY_PERCENT 15

/* Tasks that cannot be restarted. */

/* A task is like its finished siblings once it has run this long, and while it is within this
 * factor of their size and length. */
#define TASK_SETTLE_MS 50
#define TASK_LIKENESS_FACTOR 2

/* Such a task keeps this share of the least prior, in case it
 * grows later. */
#define SETTLED_TASK_LEAST_SHARE 0.25F

/* The prior is at most this share of the limit: one unknown task fits beside small ones, but two do
 * not fit together. */
#define TASK_PRIOR_LIMIT_SHARE 0.5F

/* A new task's prior has halved when this many siblings have finished. It never falls below the
 * given share. */
#define TASK_TRUSTED_SIBLINGS 16
#define TASK_LEAST_PRIOR_SHARE 0.0625F
