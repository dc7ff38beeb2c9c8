#include "base/text.h"

#include "base/message.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *must(void *pointer)
{
    if (!pointer) {
        fputs("buildguard: out of memory\n", stderr);
        exit(STATUS_OWN_FAILURE);
    }
    return pointer;
}

char *text_vformat(const char *format, va_list arguments)
{
    char *text;
    return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

/* The length of the harmless UTF-8 character at text, or 0. The C library's decoder is no use
 * here: it follows the locale, and containers have none. */
static size_t printable_length(const unsigned char *text)
{
    static const uint32_t SMALLEST[] = {0, 0, 0xa0, 0x800, 0x10000}; /* below 0xa0: controls */
    if (text[0] < 0x80)
        return text[0] >= ' ' && text[0] != 0x7f;
    if (text[0] < 0xc0 || text[0] > 0xf4)
        return 0;
    size_t length = 2 + (size_t)(text[0] >= 0xe0) + (size_t)(text[0] >= 0xf0);
    uint32_t point = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    bool reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return point < SMALLEST[length] || point > 0x10ffff || surrogate || reorders ? 0 : length;
}

char *text_printable(const char *text)
{
    char *copy = must(malloc(4 * strlen(text) + 1));
    char *end = copy;
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t length = printable_length(at);
        if (length)
            end = mempcpy(end, at, length);
        else
            end += sprintf(end, "\\x%02x", *at);
        at += length ? length : 1;
    }
    *end = '\0';
    return copy;
}

char *text_shell_quote(const char *text)
{
    static const char PLAIN[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:=@%";
    if (*text && !text[strspn(text, PLAIN)])
        return must(strdup(text));
    char *copy = must(malloc(4 * strlen(text) + 3));
    char *end = stpcpy(copy, "'");
    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    stpcpy(end, "'");
    return copy;
}

char *text_shell_line(char *const *words)
{
    char *line = NULL;
    size_t length;
    FILE *out = must(open_memstream(&line, &length));
    for (char *const *word = words; *word; word++) {
        char *quoted = text_shell_quote(*word);
        fprintf(out, "%s%s", word == words ? "" : " ", quoted);
        free(quoted);
    }
    fclose(out);
    return must(line);
}

char *text_trimmed(const char *text)
{
    text = text ? text : "";
    const char *end = text + strlen(text);
    while (text < end && isspace((unsigned char)*text))
        text++;
    while (text < end && isspace((unsigned char)end[-1]))
        end--;
    if (end - text >= 2 && strchr("\"'", *text) && end[-1] == *text)
        text++, end--;
    return must(strndup(text, (size_t)(end - text)));
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_list_has(const char *list, const char *separators, const char *word)
{
    size_t length = strlen(word);
    while (*(list += strspn(list, separators))) {
        size_t item_length = strcspn(list, separators);
        if (item_length == length && memcmp(list, word, length) == 0)
            return true;
        list += item_length;
    }
    return false;
}

const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void words_take(struct words *words, char *word)
{
    if (words->count + 2 > words->capacity) {
        words->capacity = 2 * words->capacity + 16;
        words->items = must(realloc(words->items, words->capacity * sizeof *words->items));
    }
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

void words_add(struct words *words, const char *word)
{
    words_take(words, must(strdup(word)));
}

void words_add_all(struct words *words, char *const *list)
{
    while (*list)
        words_add(words, *list++);
}

void words_set_variable(struct words *environment, char *assignment)
{
    size_t prefix_length = strcspn(assignment, "=") + 1;
    for (size_t i = 0; i < environment->count; i++) {
        if (strncmp(environment->items[i], assignment, prefix_length) == 0) {
            free(environment->items[i]);
            environment->items[i] = assignment;
            return;
        }
    }
    words_take(environment, assignment);
}

void words_remove(struct words *words, size_t index)
{
    free(words->items[index]);
    memmove(words->items + index, words->items + index + 1,
            (words->count-- - index) * sizeof *words->items);
}

void words_free(struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
    *words = (struct words){0};
}
