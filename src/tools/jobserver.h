/* The jobserver through which make and cargo share out tokens, each good for one more worker. */
#pragma once

#include <stdbool.h>

bool jobserver_is_offered(char *const *environment);
