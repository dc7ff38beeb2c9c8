/* The wait of a job that has given way to memory outside the ledger. */
#pragma once

#include "supervise/gated_job.h"

/* Stays out of the queue until that memory has gone, or there is no hope that it will. */
void outside_await(struct gated_job *gated, bool can_spill);
