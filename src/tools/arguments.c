#include "tools/arguments.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/number.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

struct expansion {
    struct arguments result;
    bool has_options_files;
    size_t bytes_left;
    size_t files_left;
};

bool argument_is_stdin(const char *path)
{
    return text_list_has("- /dev/stdin /dev/fd/0 /proc/self/fd/0", " ", path);
}

static bool names_descriptor(const char *path)
{
    static const char *const PREFIXES[] = {"/dev/fd/", "/proc/self/fd/", "/dev/stdin",
                                           "/dev/stdout", "/dev/stderr"};
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (text_starts_with(path, PREFIXES[i]))
            return true;
    return strcmp(path, "-") == 0;
}

bool argument_is_stream(const char *path)
{
    struct stat status, null;
    if (names_descriptor(path))
        return true;
    if (stat(path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
        return false;
    return !S_ISCHR(status.st_mode) || stat("/dev/null", &null) != 0 ||
           null.st_rdev != status.st_rdev;
}

void arguments_split(const char *text, struct words *words)
{
    AUTO_FREE char *word = must(malloc(strlen(text) + 1));
    for (;;) {
        while (isspace((unsigned char)*text))
            text++;
        if (!*text)
            return;
        size_t length = 0;
        for (char quote = 0; *text && (quote || !isspace((unsigned char)*text)); text++) {
            if (*text == '\\' && text[1])
                word[length++] = *++text;
            else if (*text == quote)
                quote = 0;
            else if (!quote && (*text == '"' || *text == '\''))
                quote = *text;
            else
                word[length++] = *text;
        }
        words_take(words, must(strndup(word, length)));
    }
}

static void expand_words(struct expansion *expansion, char *const *words);

static void expand_file(struct expansion *expansion, const char *path)
{
    if (argument_is_stream(path)) {
        expansion->result.from_stream = true;
        return;
    }
    size_t length = 0;
    AUTO_FREE char *text =
        expansion->files_left ? file_read(path, expansion->bytes_left, &length) : NULL;
    if (!text || strlen(text) != length) { /* clang also reads UTF-16, which we do not */
        expansion->result.incomplete = true;
        return;
    }
    expansion->bytes_left -= length;
    expansion->files_left--;
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    AUTO_WORDS struct words words = {0};
    arguments_split(text + (text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0),
                    &words);
    if (words.count)
        expand_words(expansion, words.items);
}

/* Expands each item of a comma-separated list that begins with marker. */
static void expand_list(struct expansion *expansion, const char *list, const char *marker)
{
    AUTO_FREE char *copy = must(strdup(list));
    for (char *rest = copy, *item; (item = strsep(&rest, ","));)
        if (text_starts_with(item, marker))
            expand_file(expansion, item + strlen(marker));
}

static void expand_words(struct expansion *expansion, char *const *words)
{
    for (; *words; words++) {
        const char *word = *words;
        bool nvcc = expansion->has_options_files;
        if (word[0] == '@')
            expand_file(expansion, word + 1);
        else if (text_starts_with(word, "-Wl,") && strstr(word, ",@"))
            expand_list(expansion, word, "@");
        else if (nvcc && words[1] && text_list_has("--options-file -optf", " ", word))
            expand_list(expansion, *++words, "");
        else if (nvcc &&
                 (text_starts_with(word, "--options-file=") || text_starts_with(word, "-optf=")))
            expand_list(expansion, strchr(word, '=') + 1, "");
        else
            words_add(&expansion->result.words, word);
    }
}

struct arguments arguments_expand(char *const *argv, bool has_options_files)
{
    struct expansion expansion = {
        .has_options_files = has_options_files,
        .bytes_left = RESPONSE_MAX_BYTES,
        .files_left = RESPONSE_MAX_FILES,
    };
    expand_words(&expansion, argv + 1);
    return expansion.result;
}
