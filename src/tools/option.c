#include "tools/option.h"

#include "base/text.h"

#include <string.h>

/* Whether the first word_length bytes of word match. */
static bool starts_with_match(const char *word, size_t word_length, const char *patterns)
{
    while (patterns && *patterns && word_length) {
        size_t length = strcspn(patterns, " ");
        bool open_ended = patterns[length - 1] == '*';
        if (word[1] == patterns[1] && (open_ended || length == word_length) &&
            strncmp(word, patterns, length - open_ended) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

bool option_matches(const char *word, const char *patterns)
{
    return starts_with_match(word, strlen(word), patterns);
}

char *const *option_find(char *const *words, const char *patterns)
{
    char *const *found = NULL;
    for (; words && *words; words++)
        if (option_matches(*words, patterns))
            found = words;
    return found;
}

const char *option_value(char *const *word, const char *options)
{
    size_t length = strcspn(*word, "=");
    if (!starts_with_match(*word, length, options))
        return NULL;
    return (*word)[length] ? *word + length + 1 : word[1];
}

static bool has_extension(const char *path, const char *extensions)
{
    const char *dot = strrchr(text_basename(path), '.');
    return dot && text_list_has(extensions, " ", dot + 1);
}

bool file_name_is_source(const char *path)
{
    return has_extension(path, "c C cc cp cpp cxx c++ cppm cu hip i ii m mm rs s S f F for f90 F90 "
                               "f95 F95 f03 F03 f08 F08 go ptx swift zig");
}

bool file_name_is_header(const char *path)
{
    return has_extension(path, "h H hh hpp hxx h++");
}

bool file_name_is_object(const char *path)
{
    return has_extension(path, "o obj a");
}
