#include "shim/guard.h"

#include "base/build_facts.h"
#include "base/switch.h"
#include "plan/shim_names.h"
#include "shim/preload_list.h"
#include "shim/system.h"

/* A parcel is one letter, for whether the program has been examined, and then each variable after a
 * SEPARATOR. OVERRIDDEN in front of one says that an option beats that entry of the environment. */
#define SEPARATOR "\x1f"
#define EXAMINED 'x'
#define NOT_EXAMINED '-'
#define OVERRIDDEN "!"

/* --print-env has to put these in the environment. */
static bool is_private(const char *entry)
{
    return string_after(entry, VARIABLE_PLANNED "=") || string_after(entry, VARIABLE_ROOT "=") ||
           string_after(entry, VARIABLE_BUILD_FACTS "=");
}

static bool is_own_setting(const char *entry)
{
    return string_after(entry, "BUILDGUARD_") && !string_after(entry, VARIABLE_CARRIED) &&
           !string_after(entry, VARIABLE_IN_JOB "=") && !string_after(entry, SHIM_HELD_PREFIX);
}

bool guard_is_place(const char *entry)
{
    return string_after(entry, "HOME=") || string_after(entry, "XDG_CACHE_HOME=") ||
           string_after(entry, "XDG_RUNTIME_DIR=");
}

bool guard_is_surrounding(const char *entry)
{
    static const char PREFIXES[][16] = {"SLURM_MEM_",    "SLURM_CPUS_",    "SLURM_GPUS_",
                                        "SLURM_JOB_ID=", "SLURM_STEP_ID=", "SANDBOX_"};
    for (size_t i = 0; i < sizeof PREFIXES / sizeof *PREFIXES; i++)
        if (string_after(entry, PREFIXES[i]))
            return true;
    return guard_is_place(entry);
}

static bool knows_name(const struct guard *guard, const char *entry)
{
    for (size_t i = 0; i < guard->count; i++)
        for (size_t at = 0; entry[at] && entry[at] == guard->variables[i][at]; at++)
            if (entry[at] == '=')
                return true;
    return false;
}

/* Keeps the entry up to its end or a SEPARATOR, unless its name is known. It is copied, since a
 * program may overwrite its environment to set its title. */
static void remember(struct guard *guard, const char *mark, const char *entry, bool is_visible)
{
    size_t length = 0;
    while (entry[length] && entry[length] != *SEPARATOR)
        length++;
    if (guard->count == GUARD_MAX_VARIABLES || length + 2 > GUARD_TEXT_BYTES - guard->text_bytes)
        return;
    char *copy = guard->text + guard->text_bytes;
    char *end = string_append_bytes(string_append(copy, mark), entry, length);
    *end = '\0';
    if (knows_name(guard, copy))
        return;
    guard->text_bytes += (size_t)(end - copy) + 1;
    guard->visible |= (uint64_t)is_visible << guard->count;
    guard->variables[guard->count++] = copy;
    guard->variables[guard->count] = NULL;
}

static bool is_overridden(const char *parcel, const char *entry)
{
    for (const char *at = parcel; at && (at = string_find(at, SEPARATOR OVERRIDDEN)); at++) {
        const char *rest = string_after(string_after(at, SEPARATOR OVERRIDDEN), entry);
        if (rest && (!*rest || *rest == *SEPARATOR))
            return true;
    }
    return false;
}

void guard_capture(struct guard *guard, char *const *environment)
{
    guard->count = guard->text_bytes = guard->visible = 0;
    guard->variables[0] = NULL;
    guard->is_on = !guard_is_off_in(environment);
    char *parcel = (char *)environment_get(environment, VARIABLE_CARRIED);
    for (char *const *entry = environment; entry && *entry; entry++)
        if ((is_own_setting(*entry) || (guard_is_surrounding(*entry) && !guard_is_place(*entry))) &&
            !string_find(*entry, SEPARATOR) && !is_overridden(parcel, *entry))
            remember(guard, "", *entry, !is_private(*entry));
    for (const char *at = parcel; at && (at = string_find(at, SEPARATOR)); at++)
        remember(guard, "", at + 1, false);
    bool has_home = knows_name(guard, "HOME=");
    for (char *const *entry = environment; entry && *entry && !has_home; entry++)
        if (guard_is_place(*entry))
            remember(guard, "", *entry, false);
    guard->was_carried = parcel != NULL;
    guard->was_examined = parcel && *parcel == EXAMINED;
    /* A program that can see the parcel passes it on to others, which have not been examined. */
    if (guard->was_examined)
        *parcel = NOT_EXAMINED;
}

static bool has_entry(char *const *environment, const char *wanted)
{
    for (char *const *entry = environment; entry && *entry; entry++)
        if (string_is(*entry, wanted))
            return true;
    return false;
}

bool guard_has(const struct guard *guard, const char *entry)
{
    return has_entry(guard->variables, entry);
}

void guard_impose(struct guard *guard, char *const *own, char *const *programs)
{
    guard_capture(guard, own);
    guard->visible = 0;
    for (char *const *entry = programs; entry && *entry; entry++)
        if (is_own_setting(*entry) && knows_name(guard, *entry) && !has_entry(own, *entry))
            remember(guard, OVERRIDDEN, *entry, false);
}

/* The entry as it was before the shim was added, or NULL if there was none. The kernel's copy is
 * not edited, since its remains would show in /proc/self/environ as an entry with no name. */
static char *without_shim(char *entry, const char *shim)
{
    const char *list = string_after(entry, PRELOAD_ENTRY);
    if (!preload_list_has_shim(list, shim))
        return entry;
    if (preload_list_is_only_shim(list, shim))
        return NULL;
    char *copy = system_map(string_length(entry) + 1);
    if (!copy)
        return entry;
    string_append(copy, entry);
    preload_list_remove_shim(copy + (list - entry), shim);
    return copy;
}

size_t guard_hide(const struct guard *guard, char **environment)
{
    char **kept = environment, **entry = environment;
    for (; *entry; entry++) {
        bool is_ours = is_private(*entry) || string_after(*entry, VARIABLE_CARRIED);
        char *visible = is_ours ? NULL : without_shim(*entry, guard->shim);
        if (visible)
            *kept++ = visible;
    }
    *kept = NULL;
    return (size_t)(entry - kept);
}

bool guard_is_off_in(char *const *environment)
{
    return environment_get(environment, VARIABLE_IN_JOB) ||
           switch_parse(environment_get(environment, VARIABLE_DISABLE)) == SWITCH_ON ||
           switch_parse(environment_get(environment, VARIABLE_PRELOAD)) == SWITCH_OFF;
}

bool guard_is_scrubbed(char *const *environment)
{
    return !environment_get(environment, "MAX_JOBS") &&
           !environment_get(environment, "NVCC_THREADS");
}

size_t guard_parcel_bytes(const struct guard *guard)
{
    return sizeof PARCEL_ENTRY + 1 + guard->text_bytes;
}

char *guard_pack(const struct guard *guard, char *const *environment, bool is_examined,
                 char *parcel)
{
    char *end = string_append(parcel, PARCEL_ENTRY);
    end = string_append(end, (char[]){is_examined ? EXAMINED : NOT_EXAMINED, '\0'});
    bool is_scrubbed = guard_is_scrubbed(environment);
    for (size_t i = 0; i < guard->count; i++)
        if (is_scrubbed || !(guard->visible >> i & 1))
            end = string_append(string_append(end, SEPARATOR), guard->variables[i]);
    return end + 1;
}

const char *guard_name_root(char *name)
{
    struct stat status;
    return system_stat("/", &status) ? build_facts_name_file(&status, name) : "unknown";
}
