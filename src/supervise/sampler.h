/* Follows one attempt's process tree, and turns its samples into what the policy reads. */
#pragma once

#include "ledger/ledger.h"
#include "probe/tree.h"

struct sampler {
    struct tree tree;
    struct recorder recorder;
    uint64_t started_ms;
    uint64_t sampled_ms;
    uint64_t searched_ms; /* the last thorough look for members */
    uint64_t active_ms;   /* when it last used any CPU */
    uint64_t busy_ms;     /* when it last worked hard, or its memory changed */
    uint64_t steady_ms;   /* see struct policy_job */
    uint64_t risen_bytes; /* what it held when that was last 0 */
    uint64_t progress_us;
    uint64_t held_bytes;
    uint64_t largest_file_bytes;
    size_t most_members;
    float speed_permille;
    float cpu_permille;
    bool was_runnable;
    bool is_asleep;
    bool is_suspended; /* by the gate; the owner sets it */
    bool lost_member;  /* between the last two samples */
};

void sampler_start(struct sampler *sampler, pid_t root);

/* Takes a sample and writes the present attempt's figures into entry. */
void sampler_sample(struct sampler *sampler, struct ledger_entry *entry);

/* Adds what the job has in files to the last sample, so that the curve shows all that it needs. */
void sampler_add_spilled(struct sampler *sampler, uint64_t spilled_bytes);

/* The longest wait before the next sample that still gives a young job a true curve. */
uint64_t sampler_patience_ms(const struct sampler *sampler);

/* Whether the job looks like one that waits for another program, and not like one that compiles. */
bool sampler_seems_blocked(const struct sampler *sampler);

/* Ends the sampling. max_rss_bytes and cpu_us, from wait4 or 0, make up for what fell between
 * samples. limit_bytes is the lowest that the kernel enforces. */
struct curve sampler_finish(struct sampler *sampler, uint64_t max_rss_bytes, uint64_t cpu_us,
                            uint64_t limit_bytes);
