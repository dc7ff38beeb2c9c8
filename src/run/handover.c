#include "run/handover.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "plan/shim_names.h"
#include "shim/preload_list.h"
#include "supervise/keeper.h"

#include <string.h>

static void copy_visible(struct handover *handover)
{
    size_t count = 0;
    while (environ[count])
        count++;
    AUTO_FREE char **entries = must(calloc(count + 1, sizeof *entries));
    memcpy(entries, environ, count * sizeof *entries);
    guard_hide(&handover->guard, entries);
    words_add_all(&handover->environment, entries);
}

void handover_receive(struct handover *handover, bool from_shim)
{
    if (from_shim)
        unsetenv(VARIABLE_IN_JOB);
    for (char **entry = environ; *entry; entry++)
        if (text_starts_with(*entry, SHIM_HELD_PREFIX))
            *entry += strlen(SHIM_HELD_PREFIX);
    guard_capture(&handover->guard, environ);
    copy_visible(handover);
    unsetenv(VARIABLE_CARRIED);
    unsetenv(VARIABLE_PADDING);
    for (char **entry = handover->guard.variables; *entry; entry++)
        if (text_starts_with(*entry, "BUILDGUARD_"))
            putenv(*entry);
    /* A job has no shim, so nothing brings a parcel out of one. */
    if (!handover->guard.was_carried && keeper_is_above(getppid()))
        setenv(VARIABLE_IN_JOB, "1", 1);
}

char *const *handover_environment(const struct handover *handover)
{
    static char *const EMPTY[] = {NULL};
    return handover->environment.items ? handover->environment.items : EMPTY;
}

void handover_adopt_surroundings(const struct handover *handover)
{
    const char *home = environment_get(handover->guard.variables, "HOME");
    /* A build that has changed its user has to do with the home that it gives that user. */
    bool keeps_places = home && file_is_in_others_directory(home);
    for (size_t i = 0; i < handover->environment.count && !keeps_places; i++) {
        const char *entry = handover->environment.items[i];
        AUTO_FREE char *name = must(strndup(entry, strcspn(entry, "=")));
        if (guard_is_place(entry))
            unsetenv(name);
    }
    for (char *const *entry = handover->guard.variables; *entry; entry++)
        if (guard_is_place(*entry) ? !keeps_places : guard_is_surrounding(*entry))
            putenv(*entry);
}

void handover_set(struct handover *handover, const char *entry)
{
    AUTO_FREE char *name = must(strndup(entry, strcspn(entry, "=")));
    setenv(name, entry + strlen(name) + 1, 1);
    if (!text_starts_with(entry, "BUILDGUARD_") && !text_starts_with(entry, PRELOAD_ENTRY))
        words_set_variable(&handover->environment, must(strdup(entry)));
}

void handover_unset(struct handover *handover, const char *name)
{
    unsetenv(name);
    AUTO_FREE char *prefix = text_format("%s=", name);
    for (size_t i = handover->environment.count; i-- > 0;)
        if (text_starts_with(handover->environment.items[i], prefix))
            words_remove(&handover->environment, i);
}

void handover_make_job_environment(const struct handover *handover, struct words *environment)
{
    words_add_all(environment, handover_environment(handover));
    /* Where the loader preloads the shim by itself, only the marker keeps it quiet. */
    AUTO_FREE char *preloads = file_read("/etc/ld.so.preload", GUARD_TEXT_BYTES, NULL);
    if (preloads && (strstr(preloads, SHIM_FILE) || strstr(preloads, SHIM_LINK)))
        words_set_variable(environment, must(strdup(VARIABLE_IN_JOB "=1")));
}
