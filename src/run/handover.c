#include "run/handover.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "plan/shim_names.h"
#include "shim/preload_list.h"

#include <string.h>

void handover_receive(struct handover *handover, bool from_shim)
{
    if (from_shim)
        unsetenv(VARIABLE_IN_JOB);
    for (char **entry = environ; *entry; entry++)
        if (text_starts_with(*entry, SHIM_HELD_PREFIX))
            *entry += strlen(SHIM_HELD_PREFIX);
    guard_capture(&handover->guard, environ);
    words_add_all(&handover->environment, environ);
    for (char **entry = handover->guard.variables; handover->guard.was_carried && *entry; entry++)
        if (text_starts_with(*entry, "BUILDGUARD_"))
            putenv(*entry);
}

char *const *handover_environment(const struct handover *handover)
{
    static char *const EMPTY[] = {NULL};
    return handover->environment.items ? handover->environment.items : EMPTY;
}

void handover_adopt_surroundings(const struct handover *handover)
{
    if (!handover->guard.was_carried)
        return;
    for (size_t i = 0; i < handover->environment.count; i++) {
        const char *entry = handover->environment.items[i];
        AUTO_FREE char *name = must(strndup(entry, strcspn(entry, "=")));
        if (guard_is_surrounding(entry))
            unsetenv(name);
    }
    for (char *const *entry = handover->guard.variables; *entry; entry++)
        if (guard_is_surrounding(*entry))
            putenv(*entry);
}

void handover_set(struct handover *handover, const char *entry)
{
    words_set_variable(&handover->environment, must(strdup(entry)));
}

void handover_unset(struct handover *handover, const char *name)
{
    AUTO_FREE char *prefix = text_format("%s=", name);
    for (size_t i = handover->environment.count; i-- > 0;)
        if (text_starts_with(handover->environment.items[i], prefix))
            words_remove(&handover->environment, i);
}

void handover_make_job_environment(const struct handover *handover, struct words *environment)
{
    words_add_all(environment, handover_environment(handover));
    for (size_t i = environment->count; i-- > 0;) {
        if (!text_starts_with(environment->items[i], PRELOAD_ENTRY))
            continue;
        char *list = environment->items[i] + strlen(PRELOAD_ENTRY);
        if (!preload_list_has_shim(list, NULL))
            continue;
        preload_list_remove_shim(list, NULL);
        if (!*list)
            words_remove(environment, i);
    }
    /* Where the loader may preload the shim by itself, only the marker keeps it quiet. */
    bool is_hidden =
        handover->guard.was_carried && !environment_get(environment->items, VARIABLE_PLANNED);
    if (!is_hidden || access("/etc/ld.so.preload", F_OK) == 0)
        words_set_variable(environment, must(strdup(VARIABLE_IN_JOB "=1")));
}
