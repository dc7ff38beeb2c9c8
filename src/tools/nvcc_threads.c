#include "base/cleanup.h"
#include "base/file.h"
#include "base/number.h"
#include "tools/nvcc.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

/* No threads are added beside these, nor to any link. With threads, the first four print something
 * else. A jobserver has its own say. In a device link, the nvlinks of all architectures would write
 * the same file at once. */
static const char SERIAL_OPTIONS[] =
    "-v --verbose -time* --time* -jobserver --jobserver -dlink --device-link";

const char *nvcc_threads_value(char *const *word)
{
    bool is_joined = text_starts_with(*word, "-t") && isdigit((unsigned char)(*word)[2]);
    return is_joined ? *word + 2 : option_value(word, "-t --threads");
}

/* How many words *word takes up. What follows -Xptxas and its like is another program's option. */
static size_t count_words(char *const *word)
{
    bool forwards = option_matches(*word, "-X* --ptxas-options --compiler-options --linker-options "
                                          "--nvlink-options --archive-options");
    return forwards && word[1] && !strchr(*word, '=') ? 2 : 1;
}

struct nvcc_threads nvcc_threads_read(const struct command *command, uint64_t architecture_count)
{
    struct nvcc_threads threads = {.count = 1};
    bool only_compiles = command->goal == GOAL_OBJECT, is_serial = false;
    for (char *const *word = command->words; word && *word; word += count_words(word)) {
        const char *value = nvcc_threads_value(word);
        threads.count = value ? number_parse(value) : threads.count;
        threads.option_count += value != NULL;
        only_compiles |= option_matches(*word, "-fatbin --fatbin");
        is_serial |= option_matches(*word, SERIAL_OPTIONS);
    }
    threads.useful_count = only_compiles && !is_serial ? architecture_count : 1;
    return threads;
}

/* The option came with CUDA 11.2, and an older nvcc would refuse it. Its text lies near the end of
 * the program, so that is searched first. */
static bool knows_option(const char *path)
{
    static const char OPTION[] = "--threads";
    size_t size_bytes;
    char *image = file_map(path, &size_bytes);
    if (!image)
        return false;
    size_t start = size_bytes / 4 * 3;
    bool found = memmem(image + start, size_bytes - start, OPTION, strlen(OPTION)) ||
                 memmem(image, size_bytes, OPTION, strlen(OPTION));
    munmap(image, size_bytes);
    return found;
}

bool nvcc_threads_raise(struct words *argv, const char *path, const struct nvcc_threads *given,
                        uint64_t count, bool is_one_ours)
{
    count = min_u64(count, given->useful_count);
    /* A count of 0 means one for each CPU. */
    if (count <= given->count || given->count == 0 || given->option_count > 1)
        return false;
    if (!given->option_count) {
        if (!knows_option(path))
            return false;
        words_take(argv, text_format("--threads=%" PRIu64, count));
        return true;
    }
    /* The option is replaced, since nvcc warns about a second one. So one that stands in a variable
     * or in a file stays as it is. */
    if (given->count == 1 && !is_one_ours)
        return false;
    for (char **word = argv->items + 1; *word; word += count_words(word)) {
        const char *value = nvcc_threads_value(word);
        if (!value)
            continue;
        word += value == word[1];
        char *raised = text_format("%.*s%" PRIu64, (int)(value - *word), *word, count);
        free(*word);
        *word = raised;
        return true;
    }
    return false;
}

bool nvcc_threads_is_one_in(char *const *command)
{
    AUTO_WORDS struct words parts = {0};
    for (char *const *word = command; *word; word++) {
        AUTO_FREE char *copy = must(strdup(*word));
        for (char *rest = copy, *part; (part = strsep(&rest, " \t\n=;'\""));)
            if (*part)
                words_add(&parts, part);
    }
    for (size_t i = 0; i < parts.count; i++)
        if (number_parse(nvcc_threads_value(parts.items + i)) == 1)
            return true;
    return false;
}
