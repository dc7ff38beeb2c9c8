#include "plan/variables.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/number.h"
#include "plan/place.h"
#include "plan/shim_names.h"

#include <inttypes.h>
#include <string.h>

/* Keeps the record from being empty, which would read as unset. */
#define RECORD_HEAD "1"

static const char *outer_record(char *const *environment)
{
    const char *record = environment_get(environment, VARIABLE_PLANNED);
    return record ? record : "";
}

bool variables_is_injected(char *const *environment, const char *assignment)
{
    return text_list_has(outer_record(environment), " ", assignment);
}

const char *variables_users_value(char *const *environment, const char *name)
{
    const char *value = environment_get(environment, name);
    AUTO_FREE char *trimmed = text_trimmed(value);
    if (!value || !*trimmed)
        return NULL;
    AUTO_FREE char *entry = text_format("%s=%s", name, value);
    return variables_is_injected(environment, entry) ? NULL : value;
}

void variables_inject(struct variables *variables, char *const *environment, const char *name,
                      uint64_t count)
{
    const char *users = variables_users_value(environment, name);
    if (count == UNKNOWN) {
        if (!users && environment_get(environment, name))
            words_add(&variables->unset, name);
    } else if (users) {
        words_take(&variables->kept, text_format("%s=%s", name, users));
    } else {
        words_take(&variables->set, text_format("%s=%" PRIu64, name, count));
    }
}

static void append(char **list, char separator, const char *item)
{
    char *longer = *list ? text_format("%s%c%s", *list, separator, item) : must(strdup(item));
    free(*list);
    *list = longer;
}

static bool is_changed(const struct variables *variables, const char *name)
{
    for (size_t i = 0; i < variables->unset.count; i++)
        if (strcmp(variables->unset.items[i], name) == 0)
            return true;
    return environment_get(variables->set.items, name) != NULL;
}

void variables_record(struct variables *variables, char *const *environment)
{
    const char *job = environment_get(environment, "SLURM_JOB_ID");
    const char *step = environment_get(environment, "SLURM_STEP_ID");
    char *record = job ? text_format(VARIABLE_PLANNED "=" RECORD_HEAD PLACE_MARK "%s.%s", job,
                                     step ? step : "")
                       : must(strdup(VARIABLE_PLANNED "=" RECORD_HEAD));
    for (size_t i = 0; i < variables->set.count; i++)
        append(&record, ' ', variables->set.items[i]);
    /* What an outer --pools injected stays in force, and so stays on record. */
    AUTO_FREE char *outer = must(strdup(outer_record(environment)));
    for (char *rest = outer, *entry; (entry = strsep(&rest, " "));) {
        AUTO_FREE char *name = must(strndup(entry, strcspn(entry, "=")));
        if (strchr(entry, '=') && environment_get(environment, name) &&
            !variables_users_value(environment, name) && !is_changed(variables, name))
            append(&record, ' ', entry);
    }
    words_take(&variables->set, record);
}

void variables_preload(struct variables *variables, char *const *environment, const char *shim)
{
    const char *before = environment_get(environment, "LD_PRELOAD");
    AUTO_FREE char *copy = must(strdup(before ? before : ""));
    AUTO_FREE char *after = NULL;
    bool had_shim = false;
    for (char *rest = copy, *library; (library = strsep(&rest, ": "));) {
        if (text_ends_with(library, SHIM_FILE) || text_ends_with(library, SHIM_LINK))
            had_shim = true;
        else if (*library)
            append(&after, ':', library);
    }
    if (shim)
        append(&after, ':', shim);
    else if (!had_shim)
        return;
    if (after)
        words_take(&variables->set, text_format("LD_PRELOAD=%s", after));
    else
        words_add(&variables->unset, "LD_PRELOAD");
}

void variables_free(struct variables *variables)
{
    words_free(&variables->set);
    words_free(&variables->unset);
    words_free(&variables->kept);
}
