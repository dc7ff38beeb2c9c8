#include "base/secrets.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* A word may be a whole script, as after `sh -c`. */
#define BLANKS " \t\n"
#define MAX_NAME_LENGTH 128
/* A shorter value, such as "1" or "true", would be found in innocent words. */
#define MIN_VALUE_LENGTH 8
#define MIN_TOKEN_LENGTH 20

/* The command with a NUL after each word, and beside it a flag for each byte to hide. */
struct line {
    char *text;
    bool *is_hidden;
    size_t length;
};

static void hide(struct line *line, const char *start, size_t length)
{
    memset(line->is_hidden + (start - line->text), true, length);
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '-';
}

static bool is_secret_name(const char *name, size_t length)
{
    static const char PARTS[][11] = {"secret", "passw", "passphrase", "credential"};
    /* Inside a name these are too common, as in TOKENIZER_THREADS. */
    static const char ENDINGS[][14] = {"token", "key",   "auth", "authorization", "cookie",
                                       "_pass", "-pass", "_pwd", "_pat"};
    char lower[MAX_NAME_LENGTH + 1];
    size_t kept = min_u64(length, MAX_NAME_LENGTH);
    for (size_t i = 0; i < kept; i++)
        lower[i] = (char)tolower((unsigned char)name[length - kept + i]);
    lower[kept] = '\0';
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (strstr(lower, PARTS[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
        if (text_ends_with(lower, ENDINGS[i]))
            return true;
    return false;
}

static bool is_token(const char *name, size_t length)
{
    static const char STARTS[][12] = {"ghp_",   "gho_", "ghs_",  "ghu_", "ghr_", "github_pat_",
                                      "glpat-", "hf_",  "pypi-", "npm_", "sk-",  "xoxb-",
                                      "xoxp-",  "AKIA", "ASIA",  "AIza", "eyJ"};
    bool has_capital = false;
    for (size_t i = 0; i < length; i++)
        has_capital |= isupper((unsigned char)name[i]) != 0;
    for (size_t i = 0; has_capital && length >= MIN_TOKEN_LENGTH && i < COUNT_OF(STARTS); i++)
        if (text_starts_with(name, STARTS[i]))
            return true;
    return false;
}

/* A value in quotes ends with them. Otherwise any of the stops ends it. */
static void hide_value(struct line *line, const char *value, const char *stops)
{
    bool is_quoted = *value == '"' || *value == '\'';
    hide(line, value + is_quoted,
         strcspn(value + is_quoted, is_quoted ? (char[]){*value, '\0'} : stops));
}

/* rest follows "://". People leave slashes in passwords unescaped, so a colon that starts no port
 * is taken to start a password. */
static void hide_in_url(struct line *line, const char *rest)
{
    size_t length = strcspn(rest, BLANKS), host_length = strcspn(rest, "/" BLANKS);
    const char *colon = *rest == '[' ? NULL : memchr(rest, ':', host_length);
    bool has_password = colon && colon + 1 + strspn(colon + 1, "0123456789") < rest + host_length;
    const char *at = memrchr(rest, '@', host_length);
    if (!at && has_password)
        at = memchr(rest, '@', length);
    if (at)
        hide(line, rest, (size_t)(at - rest));
    const char *query = memchr(rest, '?', length);
    if (query)
        hide(line, query + 1, strcspn(query + 1, "'\"" BLANKS));
}

static bool is_name(const char *name, size_t length, const char *wanted)
{
    return length == strlen(wanted) && strncmp(name, wanted, length) == 0;
}

/* Where the name starts a word of the command, nothing but the word's end ends its value. */
static void hide_after_name(struct line *line, const char *name, size_t length)
{
    const char *end = name + length;
    const char *stops = name == line->text || !name[-1] ? "" : BLANKS;
    const char *next = *end ? end + strspn(end, BLANKS) : end + 1;
    bool has_next = next > end && next < line->text + line->length && *next != '-';
    bool is_secret = is_secret_name(name, length);
    const char *sign = end + (*end == '"' || *end == '\''); /* JSON quotes its names */
    if (text_starts_with(end, "://")) {
        hide_in_url(line, end + strlen("://"));
    } else if (is_secret && *sign == '=') {
        hide_value(line, sign + 1, stops);
    } else if (is_secret && *sign == ':' && sign[1] != ':') {
        const char *type = sign + 1 + strspn(sign + 1, BLANKS); /* as in "Authorization: Basic x" */
        hide_value(line, type, "'\"\n");
    } else if (has_next && ((is_secret && *name == '-') || is_name(name, length, "Bearer"))) {
        hide_value(line, next, *end ? BLANKS : "");
    } else if (is_name(name, length, "-u") || is_name(name, length, "--user")) {
        const char *user = *end == '=' ? end + 1 : has_next ? next : "";
        const char *colon = memchr(user, ':', strcspn(user, BLANKS));
        if (colon && colon[1] != '/')
            hide(line, colon + 1, strcspn(colon + 1, BLANKS));
    }
    if (is_token(name, length))
        hide(line, name, strcspn(name, "'\"/@" BLANKS));
}

static void hide_by_form(struct line *line)
{
    for (const char *at = line->text; at < line->text + line->length;) {
        size_t length = 0;
        while (is_name_character(at[length]))
            length++;
        if (length)
            hide_after_name(line, at, length);
        at += length ? length : 1;
    }
}

static void hide_variable(struct line *line, const char *entry)
{
    const char *value = strchr(entry, '=');
    size_t length = value ? strlen(++value) : 0;
    const char *end = line->text + line->length;
    const char *at =
        length < MIN_VALUE_LENGTH ? NULL : memmem(line->text, line->length, value, length);
    if (!at || !is_secret_name(entry, (size_t)(value - 1 - entry)))
        return;
    for (; at; at = memmem(at + length, (size_t)(end - at) - length, value, length))
        hide(line, at, length);
}

static char *copy_visible(const struct line *line, size_t start, size_t length)
{
    char *word = must(malloc(length * strlen("***") + 1)), *end = word;
    for (size_t i = start; i < start + length; i++) {
        if (!line->is_hidden[i])
            *end++ = line->text[i];
        else if (i == start || !line->is_hidden[i - 1])
            end = stpcpy(end, "***");
    }
    *end = '\0';
    return word;
}

char *secrets_shell_line(char *const *words, char *const *environment)
{
    size_t length = 0;
    for (char *const *word = words; *word; word++)
        length += strlen(*word) + 1;
    AUTO_FREE char *text = must(calloc(length + 1, 1));
    AUTO_FREE bool *is_hidden = must(calloc(length + 1, sizeof *is_hidden));
    struct line line = {text, is_hidden, length};
    for (char *end = text; *words; words++)
        end = stpcpy(end, *words) + 1;
    hide_by_form(&line);
    for (; environment && *environment; environment++)
        hide_variable(&line, *environment);
    AUTO_WORDS struct words visible = {0};
    for (size_t start = 0; start < length; start += strlen(text + start) + 1)
        words_take(&visible, copy_visible(&line, start, strlen(text + start)));
    return text_shell_line(visible.count ? visible.items : (char *[]){NULL});
}
