/* What a job tells the build that it belongs to. A launcher's job has no such build, and then these
 * do nothing. */
#pragma once

#include "store/journal.h"

/* The build's first job copies the build's `begin` line to the journal. */
void build_notes_join(const struct journal *journal);

/* Writes to the build's terminal, if it has one and no other job has done so. */
void build_notes_point_to_watch(void);

/* Counts whatever happened to the job, for the closing lines. */
void build_notes_leave(const struct journal *journal, const struct journal_ending *ending);

/* Has the closing lines say that ccache has missed a command that carries our NVCC_THREADS. The job
 * cannot say so itself, since ccache would store the message and repeat it on every hit. */
void build_notes_count_cache_miss(const char *state_dir);
