/* The families in the ledger, through which a job that ends informs those that already wait.
 * Writers do not lock, since a curve that is lost to a race only makes a forecast a little worse.
 */
#pragma once

#include "ledger/registration.h"

/* Copies the family with this key, and returns whether the ledger has it. */
bool families_get(const struct registration *registration, uint64_t key, struct family *family);

/* Stores it in place of the one with its key, or else of the one that was used least recently. */
void families_put(struct registration *registration, const struct family *family);
