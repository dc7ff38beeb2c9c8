/* Claiming and listing the slots of an open ledger. Slot N is held by a lock on byte N. */
#include "ledger/layout.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

size_t ledger_extent(const struct ledger *ledger)
{
    return (size_t)min_u64(ledger->file->slot_extent, LEDGER_SLOTS);
}

void ledger_extend_to(struct ledger *ledger, const struct ledger_slot *slot)
{
    struct ledger_file *file = ledger->file;
    uint32_t index = (uint32_t)(slot - file->slots), extent = file->slot_extent;
    while (extent <= index && !atomic_compare_exchange_weak(&file->slot_extent, &extent, index + 1))
        continue;
}

static struct ledger_slot *occupy(struct ledger *ledger, struct ledger_slot *slot)
{
    slot->state = 0;
    slot->entry = (struct ledger_entry){0};
    ledger_extend_to(ledger, slot);
    return slot;
}

struct ledger_slot *ledger_claim(struct ledger *ledger)
{
    /* Slots that look free are tried first, then those whose owners may be dead. */
    uint64_t now_ms = monotonic_ms();
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < LEDGER_SLOTS; i++) {
            struct ledger_slot *slot = &ledger->file->slots[i];
            if (pass == 0 ? slot->state != 0 : !ledger_slot_is_overdue(slot, now_ms))
                continue;
            struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = i, .l_len = 1};
            if (ledger->fd < 0 || fcntl(ledger->fd, F_SETLK, &lock) == 0)
                return occupy(ledger, slot);
            if (errno != EAGAIN && errno != EACCES)
                return NULL;
        }
    }
    errno = EAGAIN;
    return NULL;
}

bool ledger_slot_is_held(const struct ledger *ledger, const struct ledger_slot *slot)
{
    return file_is_locked(ledger->fd, slot - ledger->file->slots, 1);
}

static int by_ticket(const void *first, const void *second)
{
    const struct ledger_entry *a = first, *b = second;
    return (a->job.ticket > b->job.ticket) - (a->job.ticket < b->job.ticket);
}

struct ledger_entry *ledger_list(const struct ledger *ledger, size_t *count)
{
    size_t extent = ledger_extent(ledger);
    struct ledger_entry *entries = must(calloc(extent + 1, sizeof *entries));
    *count = 0;
    for (size_t i = 0; i < extent; i++) {
        const struct ledger_slot *slot = &ledger->file->slots[i];
        uint32_t state = slot->state;
        if (!state || !ledger_slot_is_held(ledger, slot))
            continue;
        struct ledger_entry *entry = &entries[(*count)++];
        *entry = slot->entry;
        entry->job.state = state;
        if (ledger_slot_is_overdue(slot, monotonic_ms()))
            entry->job.flags |= JOB_STOPPED;
        entry->compiler[sizeof entry->compiler - 1] = entry->file[sizeof entry->file - 1] = '\0';
        entry->stage[sizeof entry->stage - 1] = '\0';
    }
    qsort(entries, *count, sizeof *entries, by_ticket);
    return entries;
}

bool ledger_slot_is_overdue(const struct ledger_slot *slot, uint64_t now_ms)
{
    uint64_t due_ms = slot->due_ms;
    /* A time far ahead is from before a reboot. */
    return now_ms > add_u64(due_ms, LEDGER_OVERDUE_MS) || due_ms > now_ms + LEDGER_MAX_SLEEP_MS * 2;
}
