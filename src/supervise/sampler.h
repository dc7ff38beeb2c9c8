/* Follows one attempt's process tree, and turns its samples into what the policy reads. */
#pragma once

#include "ledger/ledger.h"
#include "probe/tree.h"

struct tracker {
    struct tree tree;
    struct recorder recorder;
    uint64_t started_ms;
    uint64_t sampled_ms;
    uint64_t searched_ms; /* the last thorough look for members */
    uint64_t active_ms;   /* when it last used any CPU */
    uint64_t progress_us;
    uint64_t held_bytes;
    uint64_t largest_file_bytes;
    size_t most_members;
    float speed_permille;
    float cpu_permille;
    bool was_runnable;
};

/* root_is_keeper: the root is ours, and has tagged itself (see tree_tag_self). */
void tracker_start(struct tracker *tracker, pid_t root, bool root_is_keeper);

/* Takes a sample and writes the present attempt's figures into entry. */
void tracker_sample(struct tracker *tracker, struct ledger_entry *entry);

/* The longest wait before the next sample that still gives a young job a true curve. */
uint64_t tracker_patience_ms(const struct tracker *tracker);

/* Ends the tracking. max_rss_bytes, from wait4 or 0, makes up for a peak that fell between samples.
 */
struct curve tracker_finish(struct tracker *tracker, uint64_t max_rss_bytes);
