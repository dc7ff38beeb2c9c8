/* Lines for --log, in the format of base/log.h, from code that may not allocate. */
#pragma once

#include "shim/guard.h"

/* Appends "PATH: TEXT", and the errno unless that is 0. */
void shim_log(const struct guard *guard, const char *path, const char *text, int error);
