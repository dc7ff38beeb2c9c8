/* Portage's sandbox fails a whole package for one attempt to write outside its list. */
#pragma once

#include <stdbool.h>

/* False if such a sandbox is on, and its list leaves this absolute path out. */
bool sandbox_allows_write(const char *path);
