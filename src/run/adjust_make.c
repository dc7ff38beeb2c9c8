#include "run/adjust.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/number.h"
#include "base/size.h"
#include "policy/policy.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

/* A waiting job, with its shell and what the kernel holds for both, takes under 1 MiB. */
#define HEADROOM_PER_JOB_BYTES (16 * MIB)
/* Some makefiles rely on a few recipes running at once. */
#define MIN_JOBS 8
/* The ledger has other builds to hold too. */
#define MAX_JOBS (POLICY_MAX_JOBS / 2)

static uint64_t count_for(const struct plan *plan)
{
    uint64_t by_memory = max_u64(plan->memory.headroom_bytes / HEADROOM_PER_JOB_BYTES, MIN_JOBS);
    return max_u64(2, min_u64(min_u64(by_memory, plan->jobs_by_pids), MAX_JOBS));
}

static bool is_number(const char *word)
{
    return word && *word && !word[strspn(word, "0123456789")];
}

enum jobs_option {
    JOBS_NOT_GIVEN,
    JOBS_COUNTED,
    JOBS_BARE,
};

/* Reads the option at words[*at], and moves on to its value if that is the next word. */
static enum jobs_option read_option(char *const *words, size_t *at)
{
    static const char LONG_WITH_VALUE[] = "--directory --file --makefile --include-dir --old-file "
                                          "--assume-old --what-if --new-file --assume-new --eval";
    const char *word = words[*at], *next = words[*at + 1];
    if (text_starts_with(word, "--")) {
        *at += next && text_list_has(LONG_WITH_VALUE, " ", word);
        if (strcmp(word, "--jobs") == 0)
            return is_number(next) ? JOBS_COUNTED : JOBS_BARE;
        return text_starts_with(word, "--jobs=") ? JOBS_COUNTED : JOBS_NOT_GIVEN;
    }
    const char *letter = word[0] == '-' ? strpbrk(word, "CEfIoWjlO") : NULL;
    if (letter && *letter == 'j')
        return letter[1] || is_number(next) ? JOBS_COUNTED : JOBS_BARE;
    *at += letter && next && !letter[1] && !strchr("lO", *letter);
    return JOBS_NOT_GIVEN;
}

/* Returns the last -j among the words from first on. Each bare one is given count, or is removed if
 * that is 0, or is left if that is UNKNOWN. */
static enum jobs_option edit_options(struct words *words, size_t first, uint64_t count)
{
    enum jobs_option last = JOBS_NOT_GIVEN;
    for (size_t i = first; i < words->count && strcmp(words->items[i], "--") != 0; i++) {
        enum jobs_option option = read_option(words->items, &i);
        last = option ? option : last;
        char *word = words->items[i];
        if (option != JOBS_BARE || count == UNKNOWN)
            continue;
        bool is_long = word[1] == '-';
        if (count) {
            words->items[i] = text_format("%s%s%" PRIu64, word, is_long ? "=" : "", count);
            free(word);
        } else if (is_long || word[1] == 'j') {
            words_remove(words, i--);
        } else {
            word[strlen(word) - 1] = '\0';
        }
    }
    return last;
}

/* The words of a variable such as MAKEFLAGS, where the first need not have its dash. */
static struct words split_flags(const char *name)
{
    struct words words = {0};
    const char *value = environment_get(environ, name);
    AUTO_FREE char *copy = must(strdup(value ? value : ""));
    for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
        bool lacks_dash = !words.count && *word != '-' && strchr(word, 'j') && !strchr(word, '=');
        words_take(&words, text_format("%s%s", lacks_dash ? "-" : "", word));
    }
    return words;
}

static void assign_flags(struct words *assignments, const char *name, const struct words *words)
{
    char *text = text_format("%s=%s", name, words->items[0]);
    for (size_t i = 1; i < words->count; i++) {
        char *longer = text_format("%s %s", text, words->items[i]);
        free(text);
        text = longer;
    }
    words_take(assignments, text);
}

/* Its place among the flags, or their count if there is none. */
static size_t find_jobserver(const struct words *flags)
{
    size_t at = 0;
    while (at < flags->count && !text_starts_with(flags->items[at], "--jobserver-"))
        at++;
    return at;
}

/* make closes the pipe for a recipe that it does not know to be recursive. */
static bool is_reachable(const char *jobserver)
{
    const char *value = jobserver + strcspn(jobserver, "=");
    if (text_starts_with(value, "=fifo:"))
        return true;
    value += *value == '=';
    uint64_t fd = number_scan(&value);
    return fd <= INT32_MAX && fcntl((int)fd, F_GETFD) >= 0;
}

/* Under a bare -j there would have been no jobserver, so this make must not warn about ours. */
static const char *adjust_inner_make(const struct adjustment *adjustment, struct words *flags,
                                     uint64_t count)
{
    size_t jobserver = find_jobserver(flags);
    enum jobs_option own = edit_options(adjustment->command, 1, UNKNOWN);
    if (own != JOBS_COUNTED && is_reachable(flags->items[jobserver])) {
        edit_options(adjustment->command, 1, 0);
        return own ? "A bare -j is dropped, so that it shares the outer make's count." : NULL;
    }
    edit_options(adjustment->command, 1, count);
    words_remove(flags, jobserver);
    assign_flags(adjustment->assignments, "MAKEFLAGS", flags);
    return "It is not offered the jobserver that the outer make's count brought with it.";
}

static bool bound_variable(struct words *assignments, const char *name, uint64_t count)
{
    AUTO_WORDS struct words flags = split_flags(name);
    /* Before 4.2, make passes on a bare -j beside its jobserver. */
    if (find_jobserver(&flags) < flags.count || edit_options(&flags, 0, count) != JOBS_BARE)
        return false;
    assign_flags(assignments, name, &flags);
    return true;
}

const char *adjust_make(const struct adjustment *adjustment)
{
    uint64_t outer_count = number_parse(environment_get(environ, VARIABLE_MAKE_JOBS));
    AUTO_FREE char *outer_option = text_format("-j%" PRIu64, outer_count);
    AUTO_WORDS struct words flags = split_flags("MAKEFLAGS");
    if (find_jobserver(&flags) < flags.count &&
        text_list_has(environment_get(environ, "MAKEFLAGS"), " ", outer_option))
        return adjust_inner_make(adjustment, &flags, outer_count);

    uint64_t count = count_for(adjustment->plan);
    bool was_bare = edit_options(adjustment->command, 1, count) == JOBS_BARE;
    was_bare |= bound_variable(adjustment->assignments, "MAKEFLAGS", count);
    was_bare |= bound_variable(adjustment->assignments, "GNUMAKEFLAGS", count);
    if (!was_bare)
        return NULL;
    words_take(adjustment->assignments, text_format(VARIABLE_MAKE_JOBS "=%" PRIu64, count));
    return "A bare -j is given a count, because waiting jobs take memory too.";
}
