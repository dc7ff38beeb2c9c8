/* What a single word of a command is: which option, or which kind of file. */
#pragma once

#include <stdbool.h>

/* patterns is a list of options with spaces between them. A star at the end of one matches any
 * rest. NULL is an empty list. */
bool option_matches(const char *word, const char *patterns);

/* Where the last of words that matches stands, or NULL. words may be NULL. */
char *const *option_find(char *const *words, const char *patterns);

/* If *word is one of options, its value: the next word, or what follows an equals sign. Else NULL.
 */
const char *option_value(char *const *word, const char *options);

bool file_name_is_source(const char *path);
bool file_name_is_header(const char *path);
bool file_name_is_object(const char *path);
