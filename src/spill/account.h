/* What this process has taken, of what the supervisor allows the whole job. The heap's lock guards
 * all of it. */
#pragma once

#include "supervise/spill_control.h"

#include <stdbool.h>
#include <stddef.h>

/* Returns NULL unless this process belongs to a spilled attempt that is still running. */
const struct spill_control *account_open(void);

/* In the child of a fork, whose parent's account is not its own. */
void account_forget(void);

/* Each returns whether the job may have that much more, and if so counts it. */
bool account_take_memory(size_t bytes);
bool account_take_disk(size_t bytes);

void account_return_disk(size_t bytes);

/* Tells the supervisor why some memory could not be spilled. */
void account_note_refusal(int error);

/* Tells the supervisor that the heap cannot be trusted, and ends the process. */
_Noreturn void account_fail(int error);
