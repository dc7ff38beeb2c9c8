/* The settings, each both a flag and a BUILDGUARD_ variable. */
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>

struct reserve {
    uint64_t bytes; /* UNKNOWN when it is a share */
    double share;   /* of the limit, from 0 to 1 */
};

/* Numbers that were not given are UNKNOWN, and strings NULL, unless there is a default. */
struct settings {
    uint64_t job_memory_bytes;
    uint64_t memory_bytes;
    double memory_share; /* if --memory is a percentage; else 0 */
    struct reserve reserve;
    uint64_t max_jobs;
    uint64_t cpus;
    uint64_t nvcc_threads; /* UNKNOWN for "keep" */
    uint64_t confine_bytes;
    uint64_t spill_bytes; /* 0 turns spilling off */
    uint64_t progress_interval_s;
    char *spill_dir;
    char *compilers; /* comma-separated */
    char *state_dir;
    char *runtime_dir;
    char *sysroot;
    char *log_file;
    bool preload;
    bool task;
    bool each;
    bool idempotent;
    bool pools;
    bool seccomp;
    bool report;
    bool progress;
    bool quiet;
    bool verbose;
    bool disable;
};

enum setting_kind {
    SETTING_SIZE,
    SETTING_SIZE_OR_ZERO,
    SETTING_RESERVE,
    SETTING_MEMORY, /* a size or a percentage */
    SETTING_COUNT,
    SETTING_CPUS,    /* a count, also as 1.5 or 500m */
    SETTING_THREADS, /* a count or "keep" */
    SETTING_NAMES,
    SETTING_PATH,
    SETTING_SWITCH,
};

struct setting {
    const char *flag; /* without the dashes; a switch named no-X turns its field off */
    const char *variable;
    enum setting_kind kind;
    size_t offset; /* of the field in struct settings */
    const char *example;
    bool inherited; /* whether a flag is passed on to the command as the variable */
};

#define SETTING_TOTAL 26
extern const struct setting SETTINGS[SETTING_TOTAL];

/* The setting with this flag, or NULL. */
const struct setting *setting_find(const char *flag);

/* Flags' values by their setting's place in SETTINGS, written as the variable would be. */
struct setting_flags {
    char *values[SETTING_TOTAL];
};

/* Notes a flag; value is NULL for a switch. The last of a repeated flag wins, but names add up. */
void setting_flags_add(struct setting_flags *flags, const struct setting *setting,
                       const char *value);
void setting_flags_free(struct setting_flags *flags);

/* Takes each setting from its flag, else its variable, else its default. A bad value leaves the
 * default. Returns NULL, or a line about the first bad value for the caller to free. */
char *settings_load(struct settings *settings, const struct setting_flags *flags,
                    char *const *environment);
void settings_free(struct settings *settings);

uint64_t reserve_bytes(const struct reserve *reserve, uint64_t limit_bytes);

/* Where history and journal are kept, for the caller to free; NULL for a user with no home. */
char *settings_state_dir(const struct settings *settings, char *const *environment);

/* The same, for one who would write there. NULL if that would make files in another user's home, as
 * under `sudo -E`, or make a home that does not exist. */
char *settings_own_state_dir(const struct settings *settings, char *const *environment);
