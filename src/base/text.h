/* Strings and lists of strings. Running out of memory for one ends the program with status 125. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns pointer, or exits if it is NULL: wrap allocations in it. */
__attribute__((returns_nonnull)) void *must(void *pointer);

__attribute__((format(printf, 1, 2), returns_nonnull)) char *text_format(const char *format, ...);
__attribute__((format(printf, 1, 0), returns_nonnull)) char *text_vformat(const char *format,
                                                                          va_list arguments);

/* A copy that is safe for terminals and JSON: control characters, direction overrides and bytes
 * that are not UTF-8 become \xNN. */
char *text_printable(const char *text);

/* A copy that a POSIX shell reads back as one word, quoted only if it must be. */
char *text_shell_quote(const char *text);

/* The words of a command, each quoted in that way, as one line. */
char *text_shell_line(char *const *words);

/* A copy without the blanks, carriage returns and quotes that environment files keep around a
 * value, and that a shell would have dropped. NULL, an unset value, gives "". */
char *text_trimmed(const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Whether word is a whole item of list, in which any of the separators ends an item. */
bool text_list_has(const char *list, const char *separators, const char *word);

/* What follows the last slash. */
const char *text_basename(const char *path);

/* "s" unless count is 1. */
const char *text_plural(uint64_t count);

/* A growing list that owns its strings. Once one is added, items ends in NULL, like argv. */
struct words {
    char **items;
    size_t count;
    size_t capacity;
};

/* Takes over word, which must come from malloc. */
void words_take(struct words *words, char *word);
void words_add(struct words *words, const char *word);
/* Copies each word of a list that ends in NULL. */
void words_add_all(struct words *words, char *const *list);
/* Takes over NAME=VALUE, in place of any earlier value in this environment. */
void words_set_variable(struct words *environment, char *assignment);
/* Frees the word at index, and moves those after it up. */
void words_remove(struct words *words, size_t index);
void words_free(struct words *words);

#define AUTO_WORDS __attribute__((cleanup(words_free)))
