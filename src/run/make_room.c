#include "run/make_room.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "base/number.h"
#include "base/size.h"
#include "ledger/ledger.h"
#include "plan/limit.h"
#include "plan/plan.h"
#include "plan/shim_names.h"

#include <inttypes.h>

/* A waiting job, with its shell and what the kernel holds for both, takes under 1 MiB. The queue
 * may have a sixteenth of the headroom. Children that have not reached the gate may have half. */
#define HEADROOM_PER_WAITING_JOB_BYTES (16 * MIB)
#define HEADROOM_PER_CHILD_BYTES (2 * MIB)
/* The ledger has other builds to hold too. */
#define MAX_WAITING_COUNT (POLICY_MAX_JOBS / 2)

static uint64_t count_waiting(const struct machine *machine, const struct settings *settings)
{
    struct ledger ledger;
    if (ledger_open(&ledger, machine, settings, LEDGER_EXISTING) != 0)
        return 0;
    size_t count, waiting_count = 0;
    AUTO_FREE struct ledger_entry *entries = ledger_list(&ledger, &count);
    for (size_t i = 0; i < count; i++)
        waiting_count += entries[i].job.state == JOB_WAITING;
    ledger_close(&ledger);
    return waiting_count;
}

int make_room_count(uint64_t child_count, const struct settings *settings)
{
    struct machine machine;
    machine_probe(&(struct kernel){0}, &machine);
    uint64_t waiting_count = count_waiting(&machine, settings);
    uint64_t bytes = sub_u64(limit_binding(&machine, settings, environ).headroom_bytes,
                             waiting_count * HEADROOM_PER_WAITING_JOB_BYTES);
    uint64_t most_count =
        min_u64(bytes / HEADROOM_PER_CHILD_BYTES, machine.free_pids / PIDS_PER_JOB);
    machine_free(&machine);
    uint64_t room =
        min_u64(sub_u64(most_count, child_count), sub_u64(MAX_WAITING_COUNT, waiting_count));
    /* A queue ends by itself, but recipes may be waiting for one that has not started. */
    room = max_u64(room, waiting_count == 0);
    if (room < min_u64(child_count, SHIM_MAX_ROOM))
        log_line("make may add %" PRIu64 " children to its %" PRIu64 "; %" PRIu64 " jobs wait",
                 room, child_count, waiting_count);
    return (int)min_u64(room, SHIM_MAX_ROOM);
}
