/* The machine and the gate at one moment, and the words for what it shows. */
#pragma once

#include "ctl/live/progress.h"
#include "ledger/ledger.h"
#include "probe/gpu.h"

#include <jansson.h>

/* Any figure may be UNKNOWN. Under a sysroot, all of the gate's figures are. */
struct reading {
    uint64_t time_ms;
    uint64_t cpus;
    uint64_t capacity_millicores; /* the quota, or else the allowed CPUs */
    uint64_t cpu_permille;        /* of that, over the interval */

    enum memory_source source; /* of the binding limit */
    uint64_t limit_bytes;
    uint64_t used_bytes; /* all that is not headroom */
    uint64_t headroom_bytes;
    uint64_t oom_kill_count; /* of any process */

    const struct gpus *gpus; /* utilisation is the mean over the interval */

    uint64_t now_ms; /* on the jobs' clock */
    struct ledger_entry *jobs;
    size_t job_count;
    uint64_t running_count;
    uint64_t waiting_count;
    uint64_t restart_count;
    uint64_t spill_count;
    uint64_t kernel_kill_count;      /* of jobs */
    const struct progress *progress; /* of the build that is running, or NULL */
};

bool job_is_waiting(const struct ledger_entry *entry);
uint64_t job_age_ms(const struct reading *reading, const struct ledger_entry *entry);

/* UNKNOWN until the gate has made one. */
uint64_t job_forecast_bytes(const struct ledger_entry *entry);

bool job_is_spilled(const struct ledger_entry *entry);

/* "running", "waiting", "stopping" or "suspended". */
const char *job_state_name(const struct ledger_entry *entry);

struct wait_words {
    const char *name; /* for JSON */
    const char *phrase;
};

/* Both are NULL unless the job waits for a known reason. */
struct wait_words job_wait_words(const struct ledger_entry *entry);

json_t *reading_json(const struct reading *reading);
