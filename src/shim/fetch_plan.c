#include "shim/fetch_plan.h"

#include "plan/shim_names.h"
#include "shim/helper.h"
#include "shim/preload_list.h"
#include "shim/shim_log.h"
#include "shim/system.h"

#define MAX_PLAN_BYTES ((size_t)32 << 10)
#define MAX_PLANNED_VARIABLES 64
#define MAX_AUXILIARY_BYTES 1024

/* It becomes the environment, and so is never freed. The C library's setenv is not used, because a
 * program may have one of its own, as bash does. */
struct planned {
    char plan[MAX_PLAN_BYTES];
    char parcel[sizeof PARCEL_ENTRY + 1 + GUARD_TEXT_BYTES];
    char *entries[];
};

/* Returns the length of the plan, or 0. */
static size_t ask(const struct guard *guard, char *plan)
{
    int ends[2];
    if (syscall(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return 0;
    int status = helper_run(guard, &(struct helper_call){SHIM_PLAN, NULL, environ, ends[1], -1});
    syscall(SYS_close, ends[1]);
    size_t length = system_drain(ends[0], plan, MAX_PLAN_BYTES);
    return status == 0 && length && !plan[length - 1] ? length : 0;
}

static bool has_same_name(const char *entry, const char *change)
{
    while (*change && *change != '=' && *entry == *change)
        entry++, change++;
    return *entry == '=' && (!*change || *change == '=');
}

/* change is NAME=VALUE to set, or NAME to unset. */
static void apply(char **entries, char *change)
{
    char **kept = entries;
    for (char **entry = entries; *entry; entry++)
        if (!has_same_name(*entry, change))
            *kept++ = *entry;
    if (string_find(change, "="))
        *kept++ = change;
    *kept = NULL;
}

bool fetch_plan(struct guard *guard, bool is_hidden)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    size_t bytes = sizeof(struct planned) + (count + MAX_PLANNED_VARIABLES + 2) * sizeof(char *) +
                   MAX_AUXILIARY_BYTES;
    struct planned *planned = system_map(bytes);
    size_t length = planned ? ask(guard, planned->plan) : 0;
    if (!length) {
        shim_log(guard, guard->shim, "cannot get a plan from buildguard", 0);
        if (planned)
            system_unmap(planned, bytes);
        return false;
    }
    char **entries = planned->entries, *change = planned->plan;
    for (size_t i = 0; i < count; i++)
        entries[i] = environ[i];
    for (size_t i = 0; i < MAX_PLANNED_VARIABLES && change < planned->plan + length; i++) {
        /* The wrapper knows the better of the shim's two names, and puts it last. */
        if (string_after(change, PRELOAD_ENTRY))
            guard->shim = preload_list_last(string_after(change, PRELOAD_ENTRY));
        else if (!guard_has(guard, change)) /* a setting that is hidden stays so */
            apply(entries, change);
        change += string_length(change) + 1;
    }
    /* What came with an earlier plan has been taken out of the environment. */
    if (is_hidden && environment_get(guard->variables, VARIABLE_PLANNED)) {
        guard_pack(guard, entries, false, planned->parcel);
        apply(entries, planned->parcel);
    }
    guard_capture(guard, entries);
    if (is_hidden)
        guard_hide(guard, entries);
    environ = entries;
    /* A program may look for the auxiliary vector behind its environment. */
    while (*entries++)
        continue;
    system_drain(system_open("/proc/self/auxv"), (char *)entries, MAX_AUXILIARY_BYTES);
    return true;
}
