/* The supervisor's side of running a job with its heap in a file: see docs/spilling.md. */
#pragma once

#include "plan/settings.h"
#include "policy/lone_job.h"
#include "probe/tree.h"
#include "supervise/spill_control.h"
#include "supervise/spill_dir.h"
#include "tools/job.h"

struct spill {
    const struct settings *settings;
    char *library;
    char *obstacle; /* why the job cannot be spilled, or why that was given up; or NULL */

    /* The present attempt if it is spilled, or else the last that was. */
    struct spill_control *control;
    int control_fd;
    int library_fd;
    pid_t owner; /* of those descriptors */
    struct spill_dir dir;
    struct thrashing thrashing;
    bool is_thrashing;
    uint64_t sampled_ms;
    struct process_times times;
};

/* limit_bytes is the lowest that applies. */
void spill_init(struct spill *spill, const struct job *job, const struct settings *settings,
                uint64_t limit_bytes);
void spill_free(struct spill *spill);

/* Prepares an attempt, which can have room_bytes of memory. If it cannot, it sets the obstacle. */
bool spill_begin(struct spill *spill, const char *state_dir, uint64_t limit_bytes,
                 uint64_t room_bytes);

/* Preloads the library, in place of any allocator of the user's choice. */
void spill_edit_environment(const struct spill *spill, struct words *environment);

/* Returns how much the tree has in files now. */
uint64_t spill_sample(struct spill *spill, const struct tree *tree);

uint64_t spill_peak_disk_bytes(const struct spill *spill);

/* Whether the disk lost any of the heap, so that even a success cannot be trusted. */
bool spill_check_damage(const struct spill *spill);

/* Sets the obstacle, after an attempt that ran out of memory, thrashed or was damaged. */
void spill_note_failure(struct spill *spill);
