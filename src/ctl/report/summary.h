/* A build's totals, and the jobs worth naming. Pure. */
#pragma once

#include "ctl/builds/builds.h"
#include "ctl/estimate/estimate.h"
#include "plan/settings.h"
#include "run/verdict.h"

#define HEAVIEST_SHOWN 10
#define JOBS_SHOWN 20

/* The first few of the jobs that belong to a list. */
struct job_list {
    const struct build_job *shown[JOBS_SHOWN];
    size_t shown_count;
    size_t total_count;
};

struct summary {
    const struct build *build;
    const struct estimate *estimate; /* NULL unless the caller has made one */
    size_t outcome_counts[OUTCOME_TOTAL];
    size_t harmless_count; /* the probes among the failed jobs */
    size_t waited_count;
    uint64_t wait_ms;
    uint64_t longest_wait_ms;
    uint64_t cpu_ms; /* of the jobs' last attempts, as far as it is known */
    uint64_t restart_count;
    size_t spilled_count;
    uint64_t spilled_peak_bytes; /* the most that one of those jobs needed */
    uint64_t lost_ms;            /* spent on attempts that were cut short */
    uint64_t unfinished_bytes;   /* what the jobs that never ended had reached */

    /* The limit under which all the jobs that were ever in the gate together could have been at
     * their peaks together, with the reserve free. UNKNOWN if no job waited or was restarted. */
    uint64_t no_wait_bytes;

    struct job_list heaviest;
    struct job_list slowest;
    struct job_list restarted;
    struct job_list failed; /* those that ran out of memory first */
    struct job_list unfinished;
    struct job_list queued; /* at the end of the build, or now */
    bool has_live_job;
};

void summary_make(const struct build *build, const struct reserve *reserve,
                  struct summary *summary);

/* Its place among the heaviest jobs, or HEAVIEST_SHOWN if it has none. */
size_t summary_rank(const struct summary *summary, const struct build_job *job);

/* "running", "killed", "out-of-memory", "interrupted", "finished", or "ended" if nothing is known.
 */
const char *summary_state(const struct summary *summary);

/* For a build that is still running, it judges what has failed so far. */
struct verdict summary_verdict(const struct summary *summary);

/* Whether the build had jobs and seems to have done all its work, so that they show its needs. */
bool summary_is_whole(const struct summary *summary);

/* Adds the names given to --compiler that no job had. */
void summary_list_unmatched(const struct build *build, struct words *names);
