/* The policy for a restartable job that runs alone in its ledger, so that nobody can be evicted for
 * it. It can still run again with fewer workers, make way for memory outside the ledger, or be
 * spilled. Pure. */
#pragma once

#include "policy/job.h"

/* The job is looked at before six threads, each at the fastest growth measured in a real compile,
 * could use up the headroom, but no more often than this. */
#define LONE_GROWTH_BYTES_PER_MS (8 * MIB)
#define LONE_MIN_LOOK_MS 2

/* The longest wait for other programs, and for jobs in other ledgers, which are sure to end. */
#define OUTSIDE_WAIT_MS 30000
#define NEIGHBOUR_WAIT_MS 3600000

/* A program that uses less of a CPU than this, as for a heartbeat, is not nearing its end. */
#define OUTSIDE_IDLE_CPU_PERMILLE 40

/* Under a lower limit, not even a compiler's own code would stay in memory. */
#define SPILL_MIN_LIMIT_BYTES (64 * MIB)
/* The disk that a spilled job may take, unless --spill says otherwise. */
#define SPILL_DISK_OVER_LIMIT 2
/* This part of a spilled job's room is ordinary memory, so that drivers and other small processes
 * need no file. It is small because what a compiler allocates first is what it uses least later,
 * and the room is better spent on the pages in use. A third made g++ take half as long again. */
#define SPILL_MEMORY_DIVISOR 32
#define SPILL_LOOK_MS 100

struct lone_view {
    uint64_t limit_bytes;    /* of the bound with the least headroom, or UNKNOWN */
    uint64_t headroom_bytes; /* or UNKNOWN */
    uint64_t cap_bytes;      /* or UNKNOWN */
    uint64_t reserve_bytes;
    uint64_t held_bytes; /* by the job; 0 between attempts */
    uint64_t growth_bytes_per_s;

    /* Parts of the memory that is not the job's. */
    uint64_t gated_bytes;   /* of jobs in its own ledger, which start while it waits */
    uint64_t fixed_bytes;   /* of its ancestors, which wait for it, and in tmpfs */
    uint64_t idle_bytes;    /* of processes that did nothing while it waited */
    uint64_t lasting_bytes; /* that has been waited for in vain */

    uint64_t older_neighbour_count;
    uint64_t younger_neighbour_count;
    bool has_leaner_retry;
    bool is_crowded; /* see job_is_crowded */

    bool can_spill;
    bool is_spilled;
    bool can_swap;           /* the kernel would swap it, and not kill it, at the limit */
    bool kills_whole_group;  /* see memory_kills_whole_group */
    uint64_t recorded_bytes; /* the peak of its last complete run, or 0 */

    /* How it has made way so far. */
    uint32_t wait_count;
    uint64_t waited_ms;
};

enum lone_order {
    LONE_CARRY_ON,
    LONE_GO_LEANER,
    LONE_MAKE_WAY,
    LONE_SPILL,
    LONE_GIVE_UP_SPILL, /* what cannot be spilled fills the memory */
};

struct lone_verdict {
    enum lone_order order;
    uint64_t next_look_ms; /* UNKNOWN if nothing could be done anyway */
};

struct lone_verdict lone_job_decide(const struct lone_view *view);

/* The most memory that the job can have. */
uint64_t lone_job_room_bytes(const struct lone_view *view);

/* Whether a job that once needed this much, and was spilled, should be spilled from its start. */
bool lone_job_spills_at_once(const struct lone_view *view, uint64_t needed_bytes);

/* Whether a spilled attempt has shown that the job would be killed in memory alone. needed_bytes
 * includes memory that was mapped and never used, so it must be well over the limit, and the pages
 * of its files that were resident at once must have all but filled the memory. */
bool lone_job_cannot_fit(const struct lone_view *view, uint64_t needed_bytes, uint64_t file_bytes);

/* All the memory in use that is not in the ledger. */
uint64_t lone_job_outside_bytes(const struct lone_view *view);

/* Whether memory outside the ledger is a real part of a shortage, and may yet go away. */
bool lone_job_should_wait(const struct lone_view *view);

struct lone_wait {
    uint64_t reached_bytes; /* the most that the job has held */
    uint64_t outside_bytes; /* when it made way */
    bool is_for_neighbours;
    uint64_t elapsed_ms;
    uint64_t pause_ms; /* see lone_job_pause_ms */

    /* lone_job_check_wait keeps these. They start at 0. */
    uint64_t taken_ms;    /* when outside memory was last high or growing */
    uint64_t least_bytes; /* of it, since then */
};

/* Guards that cannot see each other give way at the same moment, and must not come back at the
 * same moment. So each draws its own time for which the room must stay free. */
uint64_t lone_job_pause_ms(const struct lone_view *view, uint64_t run_ms, uint64_t random);

enum lone_wait_end {
    LONE_KEEP_WAITING,
    LONE_HAS_ROOM,
    LONE_ALL_IDLE,
    LONE_TIME_IS_UP,
};

enum lone_wait_end lone_job_check_wait(const struct lone_view *view, struct lone_wait *wait);

/* A spilled job is given up once it has paged for this long without doing that much work. A minute
 * was too short for nvcc on a heap of 6 GiB, where one pass over it can take as long. */
#define THRASHING_MAX_PAGING_MS 300000
#define THRASHING_MIN_WORK_MS 3000

/* It starts zeroed. */
struct thrashing {
    uint64_t paging_ms;
    uint64_t working_ms;
};

/* Adds the time that a spilled job has spent in the kernel or waiting for the disk, and the time in
 * its own code. Returns whether to give it up. */
bool thrashing_add(struct thrashing *thrashing, uint64_t paging_ms, uint64_t working_ms);
