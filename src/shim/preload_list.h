/* The value of LD_PRELOAD: libraries separated by colons or blanks. */
#pragma once

#include <stdbool.h>

#define PRELOAD_ENTRY "LD_PRELOAD="

/* shim is the name under which it was loaded, or NULL. Its usual names count in any case, and a
 * list may be NULL. */
bool preload_list_has_shim(const char *list, const char *shim);
bool preload_list_has_others(const char *list, const char *shim);

/* Whether the list is the shim's name, without even a separator: then there was no list before. */
bool preload_list_is_only_shim(const char *list, const char *shim);

const char *preload_list_last(const char *list);

/* Whether the list names the shim by a path that cannot be read from here. */
bool preload_list_has_lost_shim(const char *list, const char *shim);

/* Edits the list in place, and leaves the rest of it as it was typed. */
void preload_list_remove_shim(char *list, const char *shim);
