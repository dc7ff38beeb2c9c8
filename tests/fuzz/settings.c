/* Texts: a size; the environment, a variable on each line; then buildguard's arguments. */
#include "plan_check.h"

#include "base/size.h"
#include "run/options.h"

#include <ctype.h>
#include <getopt.h>

static void check_size(const char *text)
{
    uint64_t bytes = UNKNOWN, again_bytes = UNKNOWN;
    const char *fault = size_parse(text, &bytes);
    assert(fault ? bytes == UNKNOWN : bytes <= UINT64_C(1) << 60);

    AUTO_FREE char *retyped = text_format(" %s\r\n", text);
    for (char *letter = retyped; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    assert(size_parse(retyped, &again_bytes) == fault && again_bytes == bytes);

    /* What a message prints can be pasted into a setting, and means about the same. */
    if (!fault && bytes >= MIB) {
        assert(!size_parse(SIZE_TEXT(bytes), &again_bytes));
        assert(max_u64(bytes, again_bytes) - min_u64(bytes, again_bytes) <= bytes / 19);
    }
}

/* The shim carries on after a bad value, so this holds whether or not there was a complaint. */
static void check_settings(const struct settings *settings)
{
    assert(settings->job_memory_bytes >= MIB && settings->job_memory_bytes != UNKNOWN);
    assert(settings->memory_bytes >= MIB && settings->confine_bytes >= MIB);
    assert(settings->max_jobs >= 1 && settings->cpus >= 1);
    assert(settings->nvcc_threads >= 1 && settings->nvcc_threads != UNKNOWN);
    assert(settings->reserve.share >= 0 && settings->reserve.share < 1);
}

static void check_plans(const struct settings *settings, char **environment, char **command)
{
    const struct machine machine = {
        .memory.host = {MEMORY_SOURCE_MEMINFO, NULL, "MemTotal", 64 * GIB, 4 * GIB, 0, 60 * GIB},
        .cpus = {.affinity_count = 16, .quota_millicores = UNKNOWN, .usable_count = 16},
        .free_pids = UNKNOWN,
    };
    check_plan(&(struct plan_input){.settings = settings,
                                    .machine = &machine,
                                    .environment = environment,
                                    .command = command,
                                    .gate = settings->preload ? GATE_ON : GATE_NO_PRELOAD,
                                    .shim = settings->preload ? "/shim.so" : NULL});
}

void fuzz_one(const struct words *texts)
{
    check_size(texts->items[0]);
    if (texts->count < 2)
        return;
    AUTO_FREE char *lines = must(strdup(texts->items[1]));
    AUTO_WORDS struct words environment = {0};
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
        words_add(&environment, line);

    struct options options;
    optind = 0; /* getopt forgets the last input only when told so */
    getopt_long(1, texts->items, "+", NULL, NULL);
    AUTO_FREE char *misuse = options_parse(&options, (int)texts->count - 1, texts->items + 1);
    struct settings settings;
    AUTO_FREE char *complaint = settings_load(&settings, &options.flags, environment.items);
    assert(!complaint || text_starts_with(complaint, "--") ||
           text_starts_with(complaint, "BUILDGUARD_"));
    check_settings(&settings);
    if (!misuse && options.command)
        check_plans(&settings, environment.items, options.command);
    settings_free(&settings);
    setting_flags_free(&options.flags);
}
