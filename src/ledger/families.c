#include "ledger/families.h"

#include "base/clock.h"
#include "store/history.h"

/* The place that holds the family, or else the one used least recently. */
static size_t find_place(const struct ledger_file *file, uint64_t key, bool *found)
{
    size_t oldest = 0;
    for (size_t i = 0; i < POLICY_MAX_FAMILIES; i++) {
        *found = file->family_used_ms[i] && file->families[i].key == key;
        if (*found)
            return i;
        if (file->family_used_ms[i] < file->family_used_ms[oldest])
            oldest = i;
    }
    return oldest;
}

static void put(struct ledger_file *file, size_t place, const struct family *family)
{
    file->families[place] = *family;
    file->family_used_ms[place] = monotonic_ms();
}

void lessons_recall(struct ledger *ledger, const char *state_dir, const struct job_keys *keys)
{
    bool found;
    size_t place = find_place(ledger->file, keys->family, &found);
    struct family family;
    if (found)
        ledger->file->family_used_ms[place] = monotonic_ms();
    else if (history_load_family(state_dir, keys->family, &family))
        put(ledger->file, find_place(ledger->file, keys->family, &found), &family);
}

void lessons_add(struct ledger *ledger, const char *state_dir, const struct job_keys *keys,
                 const struct curve *curve)
{
    lessons_recall(ledger, state_dir, keys); /* it may have been displaced while the job ran */
    bool found;
    size_t place = find_place(ledger->file, keys->family, &found);
    struct family family = {.key = keys->family, .compiler_key = keys->compiler};
    if (found)
        family = ledger->file->families[place];
    family_learn(&family, curve);
    put(ledger->file, place, &family);
    history_store_family(state_dir, &family);
}
