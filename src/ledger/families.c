#include "ledger/families.h"

#include "ledger/layout.h"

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

bool families_get(const struct registration *registration, uint64_t key, struct family *family)
{
    if (!registration->slot)
        return false;
    struct ledger_file *file = registration->ledger.file;
    bool found;
    size_t place = find_place(file, key, &found);
    if (found) {
        *family = file->families[place];
        file->family_used_ms[place] = monotonic_ms();
    }
    return found;
}

void families_put(struct registration *registration, const struct family *family)
{
    if (!registration->slot)
        return;
    struct ledger_file *file = registration->ledger.file;
    bool found;
    size_t place = find_place(file, family->key, &found);
    file->families[place] = *family;
    file->family_used_ms[place] = monotonic_ms();
}
