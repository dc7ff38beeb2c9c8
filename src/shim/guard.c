#include "shim/guard.h"

#include "base/environment.h"
#include "base/switch.h"
#include "plan/shim_names.h"
#include "shim/preload_list.h"

/* A parcel is two letters, the change to LD_PRELOAD and whether the program has been examined,
 * and then each variable after a SEPARATOR. */
#define PARCEL_ENTRY VARIABLE_CARRIED "="
#define SEPARATOR "\x1f"
#define EXAMINED 'x'

static bool is_own_setting(const char *entry)
{
    return string_after(entry, "BUILDGUARD_") && !string_after(entry, PARCEL_ENTRY) &&
           !string_after(entry, VARIABLE_IN_JOB "=") && !string_after(entry, SHIM_HELD_PREFIX);
}

bool guard_is_surrounding(const char *entry)
{
    static const char PREFIXES[][20] = {
        "HOME=",       "XDG_CACHE_HOME=", "XDG_RUNTIME_DIR=", "SLURM_MEM_", "SLURM_CPUS_",
        "SLURM_GPUS_", "SLURM_JOB_ID=",   "SLURM_STEP_ID=",   "SANDBOX_",
    };
    for (size_t i = 0; i < sizeof PREFIXES / sizeof *PREFIXES; i++)
        if (string_after(entry, PREFIXES[i]))
            return true;
    return false;
}

/* It is copied, since a program may overwrite its environment to set its title. */
static void remember(struct guard *guard, const char *entry, size_t length)
{
    if (guard->count == GUARD_MAX_VARIABLES || length >= GUARD_TEXT_BYTES - guard->text_bytes)
        return;
    char *copy = guard->text + guard->text_bytes;
    *string_append_bytes(copy, entry, length) = '\0';
    guard->text_bytes += length + 1;
    guard->variables[guard->count++] = copy;
    guard->variables[guard->count] = NULL;
}

static void remember_each(struct guard *guard, char *const *environment,
                          bool (*is_wanted)(const char *))
{
    for (char *const *entry = environment; *entry; entry++)
        if (is_wanted(*entry) && !string_find(*entry, SEPARATOR))
            remember(guard, *entry, string_length(*entry));
}

static bool knows_name(const struct guard *guard, const char *entry)
{
    for (size_t i = 0; i < guard->count; i++)
        for (size_t at = 0; entry[at] && entry[at] == guard->variables[i][at]; at++)
            if (entry[at] == '=')
                return true;
    return false;
}

static void unpack(struct guard *guard, const char *parcel)
{
    for (const char *at = string_find(parcel, SEPARATOR), *next; at; at = next) {
        const char *entry = at + 1;
        next = string_find(entry, SEPARATOR);
        if (!knows_name(guard, entry))
            remember(guard, entry, next ? (size_t)(next - entry) : string_length(entry));
    }
}

/* In place, because main's third argument is this same array. */
static void remove_traces(char **environment, const char *shim, char change)
{
    char **kept = environment;
    for (char **entry = environment; *entry; entry++) {
        if (change != PRELOAD_KEPT && string_after(*entry, PRELOAD_ENTRY)) {
            char *list = *entry + string_length(PRELOAD_ENTRY);
            preload_list_remove_shim(list, shim);
            if (change == PRELOAD_ADDED && !*list)
                continue;
        }
        if (!string_after(*entry, PARCEL_ENTRY))
            *kept++ = *entry;
    }
    *kept = NULL;
}

void guard_capture(struct guard *guard, char **environment)
{
    guard->count = guard->text_bytes = 0;
    guard->variables[0] = NULL;
    guard->is_on = !guard_is_off_in(environment);
    if (!environment)
        return;
    const char *parcel = environment_get(environment, VARIABLE_CARRIED);
    remember_each(guard, environment, is_own_setting);
    /* Where the plan has survived, nothing was scrubbed: what is missing was unset on purpose. */
    if (parcel && !environment_get(environment, VARIABLE_PLANNED))
        unpack(guard, parcel);
    else
        remember_each(guard, environment, guard_is_surrounding);
    if (!parcel)
        return;
    guard->was_carried = true;
    guard->was_examined = parcel[1] == EXAMINED;
    remove_traces(environment, guard->shim, parcel[0]);
}

void guard_hide(const struct guard *guard, char **environment)
{
    if (environment)
        remove_traces(environment, guard->shim, PRELOAD_ADDED);
}

bool guard_is_off_in(char *const *environment)
{
    return environment_get(environment, VARIABLE_IN_JOB) ||
           switch_parse(environment_get(environment, VARIABLE_DISABLE)) == SWITCH_ON ||
           switch_parse(environment_get(environment, VARIABLE_PRELOAD)) == SWITCH_OFF;
}

size_t guard_parcel_bytes(const struct guard *guard)
{
    return sizeof PARCEL_ENTRY + 2 + guard->text_bytes;
}

char *guard_pack(const struct guard *guard, enum preload_change change, bool is_examined,
                 char *parcel)
{
    char *end = string_append(parcel, PARCEL_ENTRY);
    end = string_append(end, (char[]){(char)change, is_examined ? EXAMINED : '-', '\0'});
    for (size_t i = 0; i < guard->count; i++)
        end = string_append(string_append(end, SEPARATOR), guard->variables[i]);
    return end + 1;
}
