#include "plan/settings.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/size.h"
#include "base/switch.h"

#include <string.h>

#define MAX_COUNT 1000000
#define FIELD(name) offsetof(struct settings, name)

const struct setting SETTINGS[SETTING_TOTAL] = {
    {"job-memory", "BUILDGUARD_JOB_MEMORY", SETTING_SIZE, FIELD(job_memory_bytes), "6G", true},
    {"memory", "BUILDGUARD_MEMORY", SETTING_MEMORY, FIELD(memory_bytes), "16G", true},
    {"reserve", "BUILDGUARD_RESERVE", SETTING_RESERVE, FIELD(reserve), "5%", true},
    {"max-jobs", "BUILDGUARD_MAX_JOBS", SETTING_COUNT, FIELD(max_jobs), "8", true},
    {"cpus", "BUILDGUARD_CPUS", SETTING_CPUS, FIELD(cpus), "4", true},
    {"nvcc-threads", "BUILDGUARD_NVCC_THREADS", SETTING_THREADS, FIELD(nvcc_threads), "2", true},
    {"no-preload", VARIABLE_PRELOAD, SETTING_SWITCH, FIELD(preload), "0", true},
    {"compiler", VARIABLE_COMPILERS, SETTING_NAMES, FIELD(compilers), "hipcc", true},
    {"task", "BUILDGUARD_TASK", SETTING_SWITCH, FIELD(task), "1", false},
    {"each", "BUILDGUARD_EACH", SETTING_SWITCH, FIELD(each), "1", false},
    {"idempotent", "BUILDGUARD_IDEMPOTENT", SETTING_SWITCH, FIELD(idempotent), "1", true},
    {"pools", "BUILDGUARD_POOLS", SETTING_SWITCH, FIELD(pools), "1", false},
    {"confine", "BUILDGUARD_CONFINE", SETTING_SIZE, FIELD(confine_bytes), "8G", false},
    {"seccomp", "BUILDGUARD_SECCOMP", SETTING_SWITCH, FIELD(seccomp), "1", false},
    {"spill", "BUILDGUARD_SPILL", SETTING_SIZE_OR_ZERO, FIELD(spill_bytes), "8G", true},
    {"spill-dir", "BUILDGUARD_SPILL_DIR", SETTING_PATH, FIELD(spill_dir), "/var/tmp", true},
    {"state-dir", "BUILDGUARD_STATE_DIR", SETTING_PATH, FIELD(state_dir), "/cache", true},
    {"runtime-dir", "BUILDGUARD_RUNTIME_DIR", SETTING_PATH, FIELD(runtime_dir), "/run", true},
    {"sysroot", "BUILDGUARD_SYSROOT", SETTING_PATH, FIELD(sysroot), "capture", false},
    {"log", VARIABLE_LOG, SETTING_PATH, FIELD(log_file), "buildguard.log", true},
    {"report", "BUILDGUARD_REPORT", SETTING_SWITCH, FIELD(report), "1", false},
    {"progress", "BUILDGUARD_PROGRESS", SETTING_SWITCH, FIELD(progress), "1", false},
    {NULL, "BUILDGUARD_PROGRESS_INTERVAL", SETTING_COUNT, FIELD(progress_interval_s), "60", true},
    {"quiet", "BUILDGUARD_QUIET", SETTING_SWITCH, FIELD(quiet), "1", true},
    {"verbose", "BUILDGUARD_VERBOSE", SETTING_SWITCH, FIELD(verbose), "1", true},
    {NULL, VARIABLE_DISABLE, SETTING_SWITCH, FIELD(disable), "1", true},
};

static const struct settings DEFAULTS = {
    .job_memory_bytes = 6 * GIB,
    .memory_bytes = UNKNOWN,
    .reserve = {.bytes = UNKNOWN, .share = 0.05},
    .max_jobs = UNKNOWN,
    .cpus = UNKNOWN,
    .nvcc_threads = 1,
    .confine_bytes = UNKNOWN,
    .spill_bytes = UNKNOWN,
    .progress_interval_s = 30,
    .preload = true,
};

const struct setting *setting_find(const char *flag)
{
    for (size_t i = 0; i < SETTING_TOTAL; i++)
        if (SETTINGS[i].flag && strcmp(SETTINGS[i].flag, flag) == 0)
            return &SETTINGS[i];
    return NULL;
}

static void replace_flag(struct setting_flags *flags, const struct setting *setting, char *value)
{
    free(flags->values[setting - SETTINGS]);
    flags->values[setting - SETTINGS] = value;
}

void setting_flags_add(struct setting_flags *flags, const struct setting *setting,
                       const char *value)
{
    const char *earlier = flags->values[setting - SETTINGS];
    if (!value)
        value = text_starts_with(setting->flag, "no-") ? "0" : "1";
    if (setting->kind == SETTING_NAMES && earlier)
        replace_flag(flags, setting, text_format("%s,%s", earlier, value));
    else
        replace_flag(flags, setting, *value ? must(strdup(value)) : NULL);
    if (setting->offset == FIELD(quiet))
        replace_flag(flags, setting_find("verbose"), must(strdup("0")));
    if (setting->offset == FIELD(verbose))
        replace_flag(flags, setting_find("quiet"), must(strdup("0")));
}

void setting_flags_free(struct setting_flags *flags)
{
    for (size_t i = 0; i < SETTING_TOTAL; i++)
        replace_flag(flags, &SETTINGS[i], NULL);
}

static const char *parse_positive_size(const char *text, uint64_t *field)
{
    uint64_t bytes;
    const char *fault = size_parse(text, &bytes);
    if (fault)
        return fault;
    if (bytes < MIB)
        return "is under 1 MiB";
    *field = bytes;
    return NULL;
}

static const char *parse_size_or_zero(const char *text, uint64_t *field)
{
    uint64_t bytes;
    if (size_parse(text, &bytes) || bytes > 0)
        return parse_positive_size(text, field);
    *field = 0;
    return NULL;
}

/* The plain decimal number that makes up text but for the suffix, or else -1. */
static double number_before(const char *text, const char *suffix)
{
    char *end;
    double number = strtod(text, &end);
    bool plain = end > text && end == text + strspn(text, "0123456789.");
    return plain && strcmp(end + strspn(end, " "), suffix) == 0 ? number : -1;
}

static const char *parse_reserve(const char *text, struct reserve *field)
{
    if (!text_ends_with(text, "%"))
        return size_parse(text, &field->bytes);
    double percent = number_before(text, "%");
    if (percent < 0 || percent >= 100)
        return "is not a percentage below 100";
    field->share = percent / 100;
    return NULL;
}

static const char *parse_memory(const char *text, struct settings *settings)
{
    if (!text_ends_with(text, "%"))
        return parse_positive_size(text, &settings->memory_bytes);
    double percent = number_before(text, "%");
    if (percent < 1 || percent > 100)
        return "is not a percentage from 1 to 100";
    settings->memory_share = percent / 100;
    return NULL;
}

/* As Docker and Kubernetes write them. They are rounded down to at least 1, as a quota is. */
static const char *parse_cpus(const char *text, uint64_t *field)
{
    text += *text == '+';
    double cpus =
        text_ends_with(text, "m") ? number_before(text, "m") / 1000 : number_before(text, "");
    if (cpus <= 0 || cpus > MAX_COUNT)
        return "is not a number of CPUs such as 4, 1.5 or 500m";
    *field = max_u64(1, (uint64_t)cpus);
    return NULL;
}

static const char *parse_count(const char *text, uint64_t *field)
{
    uint64_t count = number_parse(text + (*text == '+'));
    if (count < 1 || count > MAX_COUNT)
        return "is not a whole number from 1 to 1000000";
    *field = count;
    return NULL;
}

static const char *parse_threads(const char *text, uint64_t *field)
{
    if (strcasecmp(text, "keep") != 0)
        return parse_count(text, field) ? "is neither a whole number from 1 to 1000000 nor keep"
                                        : NULL;
    *field = UNKNOWN;
    return NULL;
}

static const char *parse_switch(const char *text, bool *field)
{
    enum switch_value value = switch_parse(text);
    if (value == SWITCH_INVALID)
        return "is neither 0 nor 1";
    *field = value == SWITCH_ON;
    return NULL;
}

/* No shell expands the tilde in --state-dir=~/cache, nor does an environment file. */
static char *expand_home(const char *path, char *const *environment)
{
    const char *home = environment_get(environment, "HOME");
    bool from_home = home && (strcmp(path, "~") == 0 || text_starts_with(path, "~/"));
    return text_format("%s%s", from_home ? home : "", path + from_home);
}

static const char *parse(const struct setting *setting, const char *text, struct settings *settings,
                         char *const *environment)
{
    void *field = (char *)settings + setting->offset;
    switch (setting->kind) {
    case SETTING_SIZE:
        return parse_positive_size(text, field);
    case SETTING_SIZE_OR_ZERO:
        return parse_size_or_zero(text, field);
    case SETTING_RESERVE:
        return parse_reserve(text, field);
    case SETTING_MEMORY:
        return parse_memory(text, settings);
    case SETTING_CPUS:
        return parse_cpus(text, field);
    case SETTING_THREADS:
        return parse_threads(text, field);
    case SETTING_COUNT:
        return parse_count(text, field);
    case SETTING_SWITCH:
        return parse_switch(text, field);
    case SETTING_NAMES:
    case SETTING_PATH:
        *(char **)field = expand_home(text, environment);
    }
    return NULL;
}

char *settings_load(struct settings *settings, const struct setting_flags *flags,
                    char *const *environment)
{
    *settings = DEFAULTS;
    char *complaint = NULL;
    for (size_t i = 0; i < SETTING_TOTAL; i++) {
        const struct setting *setting = &SETTINGS[i];
        const char *flag = flags->values[i];
        const char *given = flag ? flag : environment_get(environment, setting->variable);
        AUTO_FREE char *text = text_trimmed(given);
        if (!*text)
            continue;
        const char *fault = parse(setting, text, settings, environment);
        if (!fault || complaint)
            continue;
        AUTO_FREE char *name =
            text_format(flag ? "--%s" : "%s", flag ? setting->flag : setting->variable);
        complaint = text_format("%s: '%.60s' %s (example: %s%c%s)", name, text, fault, name,
                                flag ? ' ' : '=', setting->example);
    }
    return complaint;
}

void settings_free(struct settings *settings)
{
    free(settings->compilers);
    free(settings->spill_dir);
    free(settings->state_dir);
    free(settings->runtime_dir);
    free(settings->sysroot);
    free(settings->log_file);
}

uint64_t reserve_bytes(const struct reserve *reserve, uint64_t limit_bytes)
{
    return known_or(reserve->bytes, (uint64_t)((double)known_or(limit_bytes, 0) * reserve->share));
}

char *settings_state_dir(const struct settings *settings, char *const *environment)
{
    if (settings->state_dir)
        return must(strdup(settings->state_dir));
    const char *cache = environment_get(environment, "XDG_CACHE_HOME");
    if (cache && cache[0] == '/') /* the XDG specification says to ignore a relative one */
        return text_format("%s/buildguard", cache);
    const char *home = environment_get(environment, "HOME");
    return home && home[0] == '/' ? text_format("%s/.cache/buildguard", home) : NULL;
}

char *settings_own_state_dir(const struct settings *settings, char *const *environment)
{
    char *dir = settings_state_dir(settings, environment);
    const char *home = environment_get(environment, "HOME");
    AUTO_FREE char *in_home = home ? text_format("%s/", home) : NULL;
    bool is_in_home = dir && home && text_starts_with(dir, in_home);
    if (!dir || (settings->state_dir && !is_in_home) ||
        (!file_is_in_others_directory(dir) && (!is_in_home || file_is_directory(home))))
        return dir;
    log_line("no history or journal is kept in %s, which is not in a home of this user's", dir);
    free(dir);
    return NULL;
}
