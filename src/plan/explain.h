/* A plan in words, for people to read. */
#pragma once

#include "plan/plan.h"

#include <stdio.h>

void explain_in_words(FILE *out, const struct plan_input *input, const struct plan *plan);

/* The one line that a run shows, for the caller to free. */
char *explain_in_brief(const struct plan_input *input, const struct plan *plan);

/* Whether the gate is on and, if not, why. */
const char *explain_gate(enum gate_status gate);

/* A memory_source_name as people read it. */
const char *explain_source(const char *name);

/* Where a limit comes from, as in "cgroup v2 /sys/fs/cgroup/pod, memory.max"; caller frees. */
char *explain_bound(const struct memory_bound *bound);
